import ctypes.util
import platform

from vendor.stdio import serve


def describe_system():
    """Names the processor and the C library."""
    return platform.processor(), platform.architecture(), ctypes.util.find_library("c")


def main():
    serve(describe_system)
