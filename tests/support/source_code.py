"""Code, and the files and bundles that bring it."""

import hashlib

from bench.factories import digest, entry
from tests.sources.support import examples

KERNEL = 'import triton\n\n@triton.jit\ndef scale(x):  # twice\n    return x * 2, "µs"\n'
FASTER = KERNEL.replace("x * 2", "x + x")
FILES = "implementation { files { name digest text license } }"


def sha256(text):
    return "sha256:" + hashlib.sha256(text.encode()).hexdigest()


def naming(text, value=1000, name="kernel", *, file="kernel.py", refs=(), **more):
    """A bundle of one run, whose implementation states the digest of this text."""
    made = entry(value, name, **more)
    manifest = made["implementations"][0]["manifest"]
    manifest["spec"]["source"] = {"contentDigest": sha256(text), "fileName": file}
    manifest["metadata"]["sourceRefs"] = [{"url": url} for url in refs]
    made["runs"][0]["run"]["spec"]["implementationDigest"] = digest(manifest)
    return made


def texts(*given):
    return {"sourceTexts": [{"text": text} for text in given]}


def with_text(text, *arguments, **more):
    return naming(text, *arguments, **more) | texts(text)


def solution(name="scale_triton", main=KERNEL):
    return {
        "name": name,
        "definition": examples.DEFINITION["name"],
        "spec": {"language": "triton", "entry_point": "main.py::run"},
        "sources": [
            {"path": "__init__.py", "content": ""},
            {"path": "helper.py", "content": "\n  WIDTH = 8\n\n"},
            {"path": "main.py", "content": main},
        ],
    }
