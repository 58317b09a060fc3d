"""The zip files behind xlsx and docx, and the failures of the libraries that read binary formats."""

import io
import warnings
import zipfile
from collections.abc import Iterator
from contextlib import contextmanager

from stepgraph import limits
from stepgraph.errors import StepgraphError
from stepgraph.formats.document import Document


@contextmanager
def reading(document: Document, kind: str) -> Iterator[None]:
    """On a damaged file these libraries raise whatever they trip over, and the cure is always the same."""
    try:
        with warnings.catch_warnings(action="ignore"):
            yield
    except StepgraphError:
        raise
    except RecursionError:
        raise document.too_deep() from None
    except Exception as error:
        raise document.error(f"this {kind} is damaged or has a password: open it, and save it again") from error


def check_archive(document: Document) -> zipfile.ZipFile:
    """Refuse a file that is small only while it is packed. zipfile never reads more than an entry declares."""
    archive = zipfile.ZipFile(io.BytesIO(document.data))
    if sum(entry.file_size for entry in archive.infolist()) > limits.UNPACKED_BYTES:
        raise document.error(f"it unpacks to more than {limits.UNPACKED_BYTES // 10**6} MB: split the file")
    elements = 0
    for entry in archive.infolist():
        with archive.open(entry) as stream:
            chunk = stream.read(1 << 20)
            is_xml = chunk[:1000].lstrip(b"\xef\xbb\xbf\xff\xfe\x00 \t\r\n")[:1] in (b"<", b"")
            if is_xml and b"<!ENTITY" in chunk:
                raise document.error("it declares XML entities, as no office program does: save it again")
            while is_xml and chunk:
                elements += chunk.count(b"<") - chunk.count(b"</")
                document.check_count(elements, "elements inside")
                chunk = stream.read(1 << 20)
    return archive
