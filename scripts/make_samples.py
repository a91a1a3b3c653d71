#!/usr/bin/env python3
"""Writes the binary sample inputs in scenarios/samples: the smallest valid file of each type."""

import struct
import zipfile
import zlib
from pathlib import Path

SAMPLES = Path(__file__).resolve().parent.parent / "scenarios" / "samples"
SCHEMAS = "http://schemas.openxmlformats.org"
RELATIONS = f"{SCHEMAS}/officeDocument/2006/relationships"
MEDIA_TYPE = "application/vnd.openxmlformats-officedocument"


def png() -> bytes:
    def chunk(kind: bytes, content: bytes) -> bytes:
        return struct.pack(">I", len(content)) + kind + content + struct.pack(">I", zlib.crc32(kind + content))

    rows = (b"\0" + b"\x40\x80\xc0" * 16) * 16
    header = chunk(b"IHDR", struct.pack(">IIBBBBB", 16, 16, 8, 2, 0, 0, 0))
    return b"\x89PNG\r\n\x1a\n" + header + chunk(b"IDAT", zlib.compress(rows)) + chunk(b"IEND", b"")


def pdf() -> bytes:
    text = "BT /F1 18 Tf 72 720 Td (Sample) Tj ET"
    objects = [
        "<< /Type /Catalog /Pages 2 0 R >>",
        "<< /Type /Pages /Kids [3 0 R] /Count 1 >>",
        "<< /Type /Page /Parent 2 0 R /MediaBox [0 0 612 792] /Contents 4 0 R /Resources << /Font << /F1 5 0 R >> >>>>",
        f"<< /Length {len(text)} >>\nstream\n{text}\nendstream",
        "<< /Type /Font /Subtype /Type1 /BaseFont /Helvetica >>",
    ]
    body, table = "%PDF-1.4\n", "0000000000 65535 f \n"
    for number, content in enumerate(objects, 1):
        table += f"{len(body):010} 00000 n \n"
        body += f"{number} 0 obj\n{content}\nendobj\n"
    return f"{body}xref\n0 6\n{table}trailer\n<< /Size 6 /Root 1 0 R >>\nstartxref\n{len(body)}\n%%EOF\n".encode()


def relation(kind: str, target: str) -> str:
    entry = f'<Relationship Id="rId1" Type="{RELATIONS}/{kind}" Target="{target}"/>'
    return f'<Relationships xmlns="{SCHEMAS}/package/2006/relationships">{entry}</Relationships>'


def write_zip(name: str, members: dict[str, str]) -> None:
    with zipfile.ZipFile(SAMPLES / name, "w") as archive:
        for path, content in members.items():
            archive.writestr(zipfile.ZipInfo(path), content, zipfile.ZIP_DEFLATED)


def write_office(name: str, parts: dict[str, tuple[str, str]], relations: dict[str, str]) -> None:
    """Each part has a media type and content. The first is the main one."""
    types = '<Default Extension="rels" ContentType="application/vnd.openxmlformats-package.relationships+xml"/>'
    for path, (kind, _) in parts.items():
        types += f'<Override PartName="/{path}" ContentType="{MEDIA_TYPE}.{kind}+xml"/>'
    members = {
        "[Content_Types].xml": f'<Types xmlns="{SCHEMAS}/package/2006/content-types">{types}</Types>',
        "_rels/.rels": relation("officeDocument", next(iter(parts))),
    }
    write_zip(name, members | relations | {path: content for path, (_, content) in parts.items()})


def main() -> None:
    (SAMPLES / "sample.png").write_bytes(png())
    (SAMPLES / "sample.pdf").write_bytes(pdf())
    write_zip("sample.zip", {"notes.txt": "Sample\n"})

    body = "<w:body><w:p><w:r><w:t>Sample</w:t></w:r></w:p></w:body>"
    document = f'<w:document xmlns:w="{SCHEMAS}/wordprocessingml/2006/main">{body}</w:document>'
    write_office("sample.docx", {"word/document.xml": ("wordprocessingml.document.main", document)}, {})

    names = f'xmlns="{SCHEMAS}/spreadsheetml/2006/main" xmlns:r="{RELATIONS}"'
    workbook = f'<workbook {names}><sheets><sheet name="Sheet1" sheetId="1" r:id="rId1"/></sheets></workbook>'
    sheet = f'<worksheet {names}><sheetData><row r="1"><c r="A1"><v>30</v></c></row></sheetData></worksheet>'
    parts = {
        "xl/workbook.xml": ("spreadsheetml.sheet.main", workbook),
        "xl/worksheets/sheet1.xml": ("spreadsheetml.worksheet", sheet),
    }
    write_office("sample.xlsx", parts, {"xl/_rels/workbook.xml.rels": relation("worksheet", "worksheets/sheet1.xml")})

    names = f'xmlns:p="{SCHEMAS}/presentationml/2006/main" xmlns:r="{RELATIONS}"'
    deck = f'<p:presentation {names}><p:sldIdLst><p:sldId id="256" r:id="rId1"/></p:sldIdLst></p:presentation>'
    slide = f"<p:sld {names}><p:cSld><p:spTree/></p:cSld></p:sld>"
    parts = {
        "ppt/presentation.xml": ("presentationml.presentation.main", deck),
        "ppt/slides/slide1.xml": ("presentationml.slide", slide),
    }
    write_office("sample.pptx", parts, {"ppt/_rels/presentation.xml.rels": relation("slide", "slides/slide1.xml")})


if __name__ == "__main__":
    main()
