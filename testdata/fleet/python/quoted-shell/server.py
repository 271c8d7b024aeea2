import shlex
import subprocess

from vendor.stdio import serve


def search_history(term):
    """Searches the git log for a term."""
    return subprocess.run("git log --oneline --grep " + shlex.quote(term), shell=True, capture_output=True, text=True).stdout


def main():
    serve(search_history)
