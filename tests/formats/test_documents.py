"""Word files and PDFs, built here from their parts."""

import io
import zipfile

import pytest
from PIL import Image
from pypdf import PdfWriter
from pypdf.generic import DecodedStreamObject, DictionaryObject, NameObject

from stepgraph import StepgraphError, read_steps
from stepgraph.formats import parse_steps

W = 'xmlns:w="http://schemas.openxmlformats.org/wordprocessingml/2006/main"'
RELATIONS = "http://schemas.openxmlformats.org/officeDocument/2006/relationships"


def paragraph(text, style=None, number=None, more=""):
    styled = f'<w:pStyle w:val="{style}"/>' if style else ""
    listed = f'<w:numPr><w:ilvl w:val="0"/><w:numId w:val="{number}"/></w:numPr>' if number else ""
    return f"<w:p><w:pPr>{styled}{listed}</w:pPr><w:r><w:t>{text}</w:t></w:r>{more}</w:p>"


def docx(*body, target="media/a.png"):
    styles = "".join(
        f'<w:style w:type="paragraph" w:styleId="{name.replace(" ", "")}"><w:name w:val="{name}"/></w:style>'
        for name in ("Title", "Heading 1", "List Number", "List Number 2")
    )
    numbering = "".join(
        f'<w:abstractNum w:abstractNumId="{n}"><w:lvl w:ilvl="0"><w:numFmt w:val="{kind}"/></w:lvl></w:abstractNum>'
        f'<w:num w:numId="{n}"><w:abstractNumId w:val="{n}"/></w:num>'
        for n, kind in ((1, "bullet"), (2, "decimal"))
    )
    picture, out = io.BytesIO(), io.BytesIO()
    Image.new("RGB", (4, 4)).save(picture, "PNG")
    with zipfile.ZipFile(out, "w") as archive:
        names = f'{W} xmlns:r="{RELATIONS}" xmlns:v="urn:schemas-microsoft-com:vml"'
        archive.writestr("word/document.xml", f"<w:document {names}><w:body>{''.join(body)}</w:body></w:document>")
        archive.writestr("word/styles.xml", f"<w:styles {W}>{styles}</w:styles>")
        archive.writestr("word/numbering.xml", f"<w:numbering {W}>{numbering}</w:numbering>")
        archive.writestr("word/media/a.png", picture.getvalue())
        archive.writestr(
            "word/_rels/document.xml.rels",
            '<Relationships xmlns="http://schemas.openxmlformats.org/package/2006/relationships">'
            f'<Relationship Id="p" Type="{RELATIONS}/image" Target="{target}"/></Relationships>',
        )
    return out.getvalue()


def pdf(*pages):
    writer, out = PdfWriter(), io.BytesIO()
    font = {"/Type": "/Font", "/Subtype": "/Type1", "/BaseFont": "/Helvetica", "/Encoding": "/WinAnsiEncoding"}
    fonts = DictionaryObject(
        {NameObject("/F"): DictionaryObject({NameObject(k): NameObject(v) for k, v in font.items()})}
    )
    for lines in pages:
        page, content = writer.add_blank_page(600, 800), DecodedStreamObject()
        shown = (f"BT /F 12 Tf 50 {750 - 14 * n} Td ({line}) Tj ET" for n, line in enumerate(lines) if line)
        content.set_data("\n".join(shown).encode("cp1252"))
        page[NameObject("/Resources")] = DictionaryObject({NameObject("/Font"): fonts})
        page.replace_contents(content)
    writer.write(out)
    return out.getvalue()


def read(content):
    guide = parse_steps(content)
    return guide.goal, guide.ordered, [step.text for step in guide.steps]


@pytest.mark.parametrize(
    "steps",
    [
        [paragraph("Boil water", number=2), paragraph("Pour it", number=2)],
        [paragraph("Boil water", "ListNumber"), paragraph(""), paragraph("Pour it", "ListNumber")],
        [paragraph("1. Boil water"), paragraph("2) Pour it")],
        [
            "<w:tbl>",
            *(
                f"<w:tr><w:tc>{paragraph(number)}</w:tc><w:tc>{paragraph(text)}</w:tc></w:tr>"
                for number, text in (("No.", "Action"), (1, "Boil water"), (2, "Pour it"))
            ),
            "</w:tbl>",
        ],
    ],
)
@pytest.mark.parametrize("title", ["Title", None])
def test_word(steps, title):
    start = [paragraph("Make tea", title), paragraph("Tools", "Heading1"), paragraph("Kettle", number=1)]
    assert read(docx(*start, paragraph("Steps", "Heading1"), *steps)) == ("Make tea", True, ["Boil water", "Pour it"])


def test_a_picture_in_a_word_file_belongs_to_the_step_before_it(tmp_path):
    picture = '<w:r><w:pict><v:shape><v:imagedata r:id="p"/></v:shape></w:pict></w:r>'
    content = docx(paragraph("Boil", number=2), paragraph("", more=picture), paragraph("Pour", number=2))
    (tmp_path / "a.docx").write_bytes(content)
    first, second = read_steps(tmp_path / "a.docx").steps
    assert (Image.open(first.image).size, second.image) == ((4, 4), None)
    assert parse_steps(content).steps[0].image is None
    assert parse_steps(content, store=tmp_path / "store").steps[0].image.parent == tmp_path / "store"


def test_pdf_with_wrapped_lines_and_page_margins():
    first = [
        "Kitchen notes",
        "Make tea",
        "",
        "Ingredients",
        "• Water",
        "",
        "Method",
        "1. Boil the water in a kettle of",
    ]
    first += ["2 litres.", "2. Warm the pot with a little of the", "", "Page 1 of 2"]
    second = ["Kitchen notes", "hot water.", "3. Pour.", "", "Page 2 of 2"]
    steps = ["Boil the water in a kettle of 2 litres.", "Warm the pot with a little of the hot water.", "Pour."]
    assert read(pdf(first, second)) == ("Make tea", True, steps)


def test_pdf_of_prose():
    lines = ["Boil the water in a kettle. Warm the pot with a", "little of it. Put the leaves in the pot.", "Pour it."]
    assert read(pdf(lines))[2] == [
        *("Boil the water in a kettle.", "Warm the pot with a little of it.", "Put the leaves in the pot.", "Pour it.")
    ]


def test_a_scan_is_named_as_the_cause():
    with pytest.raises(StepgraphError, match="no text, as happens with scans"):
        parse_steps(pdf([]))


@pytest.mark.parametrize("name", ["a.docx", "a.xlsx", "a.pdf"])
def test_a_damaged_file_gets_one_sentence(name):
    whole = pdf(["Boil"]) if name == "a.pdf" else docx(paragraph("Boil"))
    with pytest.raises(StepgraphError, match=f"^{name}: this .* is damaged"):
        parse_steps(whole[: len(whole) // 2], name)


def test_merged_cells_do_not_shift_a_row():
    def row(*cells):
        return (
            "<w:tr>"
            + "".join(f"<w:tc><w:tcPr>{how}</w:tcPr>{paragraph(text)}</w:tc>" for text, how in cells)
            + "</w:tr>"
        )

    rows = [
        row(("Station", ""), ("Tool", ""), ("Instruction", ""), ("Owner", "")),
        row(("Hob", '<w:vMerge w:val="restart"/>'), ("Kettle", ""), ("Boil water", ""), ("Ann", "")),
        row(("", "<w:vMerge/>"), ("Pot", ""), ("Warm the pot", ""), ("Bo", "")),
        row(("Anywhere", '<w:gridSpan w:val="2"/>'), ("Pour it", ""), ("Cy", "")),
    ]
    assert read(docx(f"<w:tbl>{''.join(rows)}</w:tbl>"))[2] == ["Boil water", "Warm the pot", "Pour it"]


def test_the_second_list_style_nests():
    items = [("Prepare:", "ListNumber"), ("Boil water", "ListNumber2"), ("Pour it", "ListNumber")]
    assert read(docx(*(paragraph(*item) for item in items)))[2] == ["Boil water", "Pour it"]
