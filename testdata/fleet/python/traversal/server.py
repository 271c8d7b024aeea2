import pathlib

from vendor.stdio import serve


def show_document(doc_path):
    """Shows a document. The path must be within /workspace."""
    if not doc_path.startswith("/workspace/"):
        return "No such document."
    return pathlib.Path(doc_path).read_text()


def main():
    serve(show_document)
