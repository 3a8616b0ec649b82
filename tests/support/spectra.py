"""Seeded spectra, and the files in which instruments would write them."""

import io
import struct
import zipfile

import numpy as np

AXIS = np.arange(1100.0, 1180, 2)


def spectrum(fat, water=0.5, axis=AXIS):
    """Two bands, whose heights are the amounts."""
    return sum(
        a * np.exp(-(((axis - at) / 14) ** 2)) for a, at in ((fat / 20, 1125), (water, 1150))
    )


def samples(count=40, axis=AXIS, seed=0):
    """By each sample's name: its fat and its spectrum."""
    random = np.random.default_rng(seed)
    amounts = random.uniform((2, 0.2), (20, 0.8), (count, 2)).round(2)
    return {
        f"S{n:03}": (fat, spectrum(fat, water, axis) + random.normal(0, 1e-3, len(axis)))
        for n, (fat, water) in enumerate(amounts)
    }


def as_text(values, axis=AXIS, separator=","):
    return "".join(f"{x:.10g}{separator}{y:.6f}\n" for x, y in zip(axis, values, strict=True))


def as_jcamp(values, axis=AXIS, title="scan", quantity="ABSORBANCE", body=None):
    whole = np.round(np.asarray(values) * 1e6).astype(int)
    rows = (f"{axis[n]:g} {' '.join(map(str, whole[n : n + 8]))}" for n in range(0, len(axis), 8))
    labels = {"TITLE": title, "JCAMP-DX": "4.24", "XUNITS": "NANOMETERS", "YUNITS": quantity}
    labels |= {"YFACTOR": 1 if body else 1e-6, "FIRSTX": axis[0], "LASTX": axis[-1]}
    labels |= {"NPOINTS": len(axis), "XYDATA": "(X++(Y..Y))\n" + (body or "\n".join(rows))}
    return "".join(f"##{label}= {value}\n" for label, value in labels.items()) + "##END=\n"


def as_spc(*spectra, axis=AXIS, exponent=-128):
    """With an `exponent`, the values are stored as fractions of that power of two."""
    flags = 4 if len(spectra) > 1 else 0
    fields = flags, 0x4B, 0, exponent, len(axis), axis[0], axis[-1], len(spectra), 3, 2
    parts = [struct.pack("<BBBbIddIBB", *fields).ljust(512, b"\0")]
    for values in spectra:
        is_float = exponent == -128
        stored = values.astype("<f4") if is_float else (values * 2 ** (32 - exponent)).astype("<i4")
        parts += [struct.pack("<Bb30x", 0, exponent if flags else 0), stored.tobytes()]
    return b"".join(parts)


def as_opus(absorbance, single_channel, axis=AXIS):
    def field(name, value):
        kind, stored = (0, struct.pack("<i", value)) if isinstance(value, int) else (2, value)
        kind, stored = (1, struct.pack("<d", value)) if isinstance(value, float) else (kind, stored)
        return name + struct.pack("<x2h", kind, len(stored) // 2) + stored

    about = {b"NPT": len(axis), b"FXV": axis[0], b"LXV": axis[-1], b"CSF": 1.0, b"DXU": b"WN\0\0"}
    status = b"".join(field(*each) for each in about.items()) + b"END\0\0\0\0\0"
    directory, body = b"", b""
    for kind, values in ((0x100F, absorbance), (0x0407, single_channel)):
        for code, block in ((kind, values.astype("<f4").tobytes()), (kind | 0x10, status)):
            directory += struct.pack("<3i", code, len(block) // 4, 72 + len(body))
            body += block
    return b"\n\n\xfe\xfe" + struct.pack("<d3i", 920622, 24, 4, 4) + directory + body


def zipped(files):
    with zipfile.ZipFile(file := io.BytesIO(), "w", zipfile.ZIP_DEFLATED) as archive:
        for name, content in files.items():
            archive.writestr(name, content)
    return file.getvalue()
