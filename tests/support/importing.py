"""Results as a plain list has them, which are also valid as typed results."""


def result(name, value, unit="us", **more):
    return {"name": name, "value": value, "unit": unit, **more}


def cases(count, value=10):
    return [result(f"case {number}", value) for number in range(count)]
