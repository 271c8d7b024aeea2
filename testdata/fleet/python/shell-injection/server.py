import subprocess

from vendor.stdio import serve


def look_up(host):
    """Looks a host up on the network with getent."""
    return subprocess.run(f"getent hosts '{host}'", shell=True, capture_output=True, text=True).stdout


def main():
    serve(look_up)
