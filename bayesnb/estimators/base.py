"""All the methods together."""

from bayesnb.estimators.bridges import Bridges
from bayesnb.estimators.learns import Learns
from bayesnb.estimators.predicts import Predicts
from bayesnb.estimators.reports import Reports


class Classifier(Learns, Predicts, Reports, Bridges):
    """What every estimator of bayesnb can do. A subclass adds only its parameters."""
