import math

from vendor.stdio import serve


def calculate(expression):
    """Works out an arithmetic expression."""
    return eval(expression, {"sqrt": math.sqrt})


def main():
    serve(calculate)
