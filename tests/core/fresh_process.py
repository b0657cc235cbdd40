"""Run a stream in a process of its own, and print what that did to the process."""

import json
import sys

import bayesnb as bnb


def main():
    seen = {"modules at first": list(sys.modules)}
    import jax
    import numpy as np
    import pandas as pd

    settings, events = dict(jax.config.values), []
    jax.monitoring.register_event_duration_secs_listener(lambda event, *_, **__: events.append(event))

    def compilations(call, *arguments):
        events.clear()
        call(*arguments)
        return sum(event.endswith("backend_compile_duration") for event in events)

    def batch(number, rows):
        """Levels, words and classes keep arriving."""
        levels = rng.integers(2 + number, size=rows).astype(str)
        table = pd.DataFrame({"mass": rng.normal(size=rows), "kind": levels, "note": np.char.add("word w", levels)})
        return table, rng.integers(2 + number // 25, size=rows)

    rng, model = np.random.default_rng(0), bnb.NaiveBayes(columns={"note": bnb.Text()})
    sizes = [*range(1, 30), *rng.integers(30, 6000, 31)]
    batches = [batch(number, rows) for number, rows in enumerate(sizes)]
    seen["compilations by batch"] = [compilations(model.partial_fit, *own) for own in batches]
    seen["compilations by query"] = [compilations(model.predict_proba, table) for table, _ in batches]
    model.predict_interval(batches[0][0])
    seen["modules at last"] = list(sys.modules)
    seen["changed settings"] = [name for name, value in settings.items() if jax.config.values[name] != value]
    seen["default dtype"] = str(jax.numpy.ones(1).dtype)
    print(json.dumps(seen))


if __name__ == "__main__":
    main()
