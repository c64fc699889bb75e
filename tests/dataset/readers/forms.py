"""One small data set, and every form in which users keep such data."""

import bz2
import gzip
import json
import lzma
import re
import struct

import h5py
import ml_dtypes
import numpy as np
import openpyxl
import pandas as pd
import polars as pl
import pyarrow as pa
import pyarrow.parquet as pq
import safetensors.numpy
import scipy.io
import scipy.sparse

_random = np.random.default_rng(0)
# Eighths are exact in every type and in text, so all forms must agree to the last bit.
VECTORS = (_random.integers(-40, 40, (24, 5)) * 2 + 1) / 8
IDS = ["007", "7", "1.10", "1.1", "NA", "café", *(f"d{number}" for number in range(18))]
LABELS = [["cat", "dog", "ankle boot"][number % 3] for number in range(24)]
DIMS = [f"dim_{number}" for number in range(5)]
ROWS = [
    ["doc_id", *DIMS, "label"],
    *([i, *v, c] for i, v, c in zip(IDS, VECTORS.tolist(), LABELS, strict=True)),
]


def text(rows=ROWS, separator=",", end="\n"):
    return "".join(separator.join(map(str, row)) + end for row in rows)


def wide():
    return pd.DataFrame(ROWS[1:], columns=ROWS[0])


def listed():
    return {"doc_id": IDS, "embedding": VECTORS.tolist(), "label": LABELS}


def arrow(kind):
    return pa.table({**listed(), "embedding": pa.array(VECTORS.tolist(), kind)})


def in_cells(opening, separator, closing):
    cells = [opening + separator.join(map(str, vector)) + closing for vector in VECTORS.tolist()]
    return pd.DataFrame({**listed(), "embedding": cells})


def json_lines():
    return "".join(json.dumps(row) + "\n" for row in pd.DataFrame(listed()).to_dict("records"))


def vecs(array, dtype):
    return b"".join(struct.pack("<i", len(row)) + row.astype(dtype).tobytes() for row in array)


def idx(array, code=0x0D, dtype=">f4"):
    return (
        bytes([0, 0, code, array.ndim])
        + np.array(array.shape, ">u4").tobytes()
        + array.astype(dtype).tobytes()
    )


def write_hdf5(path, options=None, **arrays):
    with h5py.File(path, "w") as file:
        for key, array in arrays.items():
            file.create_dataset(key, data=array, **(options or {}))


def write_workbook(path, rows):
    book = openpyxl.Workbook()
    for row in rows:
        book.active.append(row)
    book.save(path)


def write_shards(folder, suffix, write):
    folder.mkdir()
    (folder / "_SUCCESS").touch()
    for number, rows in enumerate([slice(0, 0), *(slice(start, start + 2) for start in range(0, 24, 2))]):
        write(folder / f"part{number}{suffix}", rows)


def write_zstandard(path, content):
    with pa.output_stream(str(path), compression="zstd") as file:
        file.write(content)


def big_ann(array, dtype):
    return struct.pack("<II", *array.shape) + array.astype(dtype).tobytes()


def _tensors(dtype):
    return lambda path: safetensors.numpy.save_file({"embeddings": VECTORS.astype(dtype)}, path)


def _bytes(content):
    return lambda path: path.write_bytes(content.encode() if isinstance(content, str) else content)


_DECIMAL_COMMAS = [
    [str(cell).replace(".", ",") if isinstance(cell, float) else cell for cell in row] for row in ROWS
]

WITH_IDS_AND_LABELS = {
    "clean.csv": _bytes(text()),
    "tabs.tsv": _bytes(text(separator="\t")),
    "pipes.txt": _bytes(text(separator=" | ")),
    "spaces.txt": lambda path: wide().to_csv(path, sep=" ", index=False, quoting=2),
    "packed.csv.gz": _bytes(gzip.compress(text().encode(), mtime=0)),
    "packed.csv.bz2": _bytes(bz2.compress(text().encode())),
    "packed.csv.xz": _bytes(lzma.compress(text().encode())),
    "lists.jsonl.zst": lambda path: write_zstandard(path, json_lines().encode()),
    "numpy_scalars.csv": lambda path: pd.DataFrame(
        {**listed(), "embedding": list(map(list, VECTORS.astype("f4")))}
    ).to_csv(path),
    "array_repr.csv": lambda path: pd.DataFrame(
        {**listed(), "embedding": list(map(repr, VECTORS.astype("f4")))}
    ).to_csv(path),
    "trailing_minus.csv": _bytes(re.sub(r"-([\d.]+)", r"\1-", text())),
    "wide.feather": lambda path: wide().to_feather(path, chunksize=7),
    "lists.arrow": lambda path: pl.DataFrame(listed()).write_ipc(path),
    "arrays.arrows": lambda path: pl.DataFrame({**listed(), "embedding": VECTORS}).write_ipc_stream(path),
    "named.mat": lambda path: scipy.io.savemat(
        path, {"X": VECTORS, "ids": np.array(IDS, object), "labels": LABELS}
    ),
    "bom.csv": _bytes(text().encode("utf-8-sig")),
    "utf16.txt": _bytes(text(separator="\t", end="\r\n").encode("utf-16")),
    "windows.csv": _bytes(text(end="\r\n").encode("cp1252")),
    "mac.csv": _bytes(text(end="\r")),
    "semicolons.csv": _bytes(text(_DECIMAL_COMMAS, ";")),
    "title.csv": _bytes("Vectors, as exported\nRows:,24\n\n" + text()),
    "padded_title.csv": _bytes("Vectors,,,,,,\n,,,,,,\n" + text()),
    "blank_rows.csv": _bytes("\n" + text(end="\n\n,,,,,,\n")),
    "padded_cells.csv": _bytes(text(separator=" , ", end=" \n")),
    "trailing_separator.csv": _bytes(text(end=",\n")),
    "upper_case.csv": _bytes(text([["Doc ID", *map(str.upper, DIMS), "LABEL"], *ROWS[1:]])),
    "pandas_index.csv": lambda path: wide().to_csv(path),
    "shuffled_index.csv": lambda path: wide().set_index(np.arange(24)[::-1]).to_csv(path),
    "r.csv": _bytes(text([ROWS[0], *([number, *row] for number, row in enumerate(ROWS[1:], 1))])),
    "pgvector.csv": lambda path: in_cells("[", ",", "]").to_csv(path, index=False),
    "pgvector.tsv": lambda path: in_cells("[", ",", "]").to_csv(path, index=False, sep="\t"),
    "postgres_array.csv": lambda path: in_cells("{", ",", "}").to_csv(path, index=False),
    "printed_array.csv": lambda path: in_cells("[ ", "\n  ", "]").to_csv(path, index=False),
    "lists.jsonl": _bytes(json_lines()),
    "commented.jsonl": _bytes("# Exported vectors\n\n" + json_lines()),
    "quoted_numbers.jsonl": _bytes(re.sub(r"-?\d\.\d{3}", r'"\g<0>"', json_lines())),
    "lists.jsonl.gz": _bytes(gzip.compress(json_lines().encode(), mtime=0)),
    "wide.jsonl": lambda path: wide().to_json(path, orient="records", lines=True),
    "records.json": lambda path: wide().to_json(path, orient="records", indent=1),
    "lists.parquet": lambda path: pq.write_table(arrow(pa.list_(pa.float32())), path, row_group_size=7),
    "fixed.parquet": lambda path: pq.write_table(arrow(pa.list_(pa.float64(), 5)), path),
    "wide.parquet": lambda path: wide().to_parquet(path),
    "indexed.parquet": lambda path: (
        wide().rename(columns={"doc_id": "ref"}).set_index("ref").to_parquet(path)
    ),
    "as_text.parquet": lambda path: in_cells("[", ",", "]").to_parquet(path),
    "it's [a] *.parquet": lambda path: wide().to_parquet(path),
    "sheet.xlsx": lambda path: write_workbook(path, [["Vectors"], [], *ROWS]),
    "named.npz": lambda path: np.savez_compressed(path, X=VECTORS, y=LABELS, ids=IDS),
    "named.h5": lambda path: write_hdf5(path, vectors=VECTORS, ids=IDS, labels=LABELS),
    "parquet_shards": lambda path: write_shards(path, ".parquet", lambda p, rows: wide()[rows].to_parquet(p)),
    "csv_shards": lambda path: write_shards(path, ".csv", lambda p, rows: wide()[rows].to_csv(p)),
}

BARE = {
    "plain.npy": lambda path: np.save(path, VECTORS),
    "half.npy": lambda path: np.save(path, VECTORS.astype(np.float16)),
    "big_endian_fortran.npy": lambda path: np.save(path, np.asfortranarray(VECTORS.astype(">f4"))),
    "plain.npz": lambda path: np.savez(path, VECTORS),
    "base.fvecs": _bytes(vecs(VECTORS, "<f4")),
    "base.fvecs.gz": _bytes(gzip.compress(vecs(VECTORS, "<f4"), mtime=0)),
    "base.fbin": _bytes(big_ann(VECTORS, "<f4")),
    "base.fbin.zst": lambda path: write_zstandard(path, big_ann(VECTORS, "<f4")),
    "float32.safetensors": _tensors(np.float32),
    "bfloat16.safetensors": _tensors(ml_dtypes.bfloat16),
    "sparse.mat": lambda path: scipy.io.savemat(
        path, {"X": scipy.sparse.csc_array(VECTORS)}, do_compression=True
    ),
    "vectors-idx2": _bytes(idx(VECTORS)),
    "vectors-idx2.gz": _bytes(gzip.compress(idx(VECTORS), mtime=0)),
    "chunked.hdf5": lambda path: write_hdf5(path, {"compression": "gzip", "chunks": (5, 5)}, data=VECTORS),
    "csr.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.csr_array(VECTORS)),
    "coo.npz": lambda path: scipy.sparse.save_npz(path, scipy.sparse.coo_matrix(VECTORS), compressed=False),
    "no_header.csv": _bytes(text(VECTORS.tolist())),
    "no_header_semicolons.csv": _bytes(text([row[1:-1] for row in _DECIMAL_COMMAS[1:]], ";")),
    "savetxt.txt": lambda path: np.savetxt(path, VECTORS, header="a b c d e"),
    "aligned.txt": lambda path: np.savetxt(path, VECTORS, fmt="%9.3f", header="Vectors of a test"),
    "pandas.csv": lambda path: pd.DataFrame(VECTORS).to_csv(path),
    "pandas_no_index.csv": lambda path: pd.DataFrame(VECTORS).to_csv(path, index=False),
    "pandas_no_header.csv": lambda path: pd.DataFrame(VECTORS).to_csv(path, header=False),
    "pandas.xlsx": lambda path: pd.DataFrame(VECTORS).to_excel(path),
    "bare_lists.jsonl": _bytes("".join(f"{vector}\n" for vector in VECTORS.tolist())),
    "npy_shards": lambda path: write_shards(path, ".npy", lambda p, rows: np.save(p, VECTORS[rows])),
}
FILES = WITH_IDS_AND_LABELS | BARE

FRAMES = {
    "pandas": wide,
    "pandas, ids in the index": lambda: wide().set_index("doc_id").rename_axis(None),
    "pandas, arrays in cells": lambda: pd.DataFrame({**listed(), "embedding": list(VECTORS)}),
    "pandas, nullable types": lambda: wide().convert_dtypes(),
    "polars": lambda: pl.from_pandas(wide()),
    "polars, lists": lambda: pl.DataFrame(listed()),
    "polars, arrays": lambda: pl.DataFrame({**listed(), "embedding": VECTORS}),
    "arrow, lists": lambda: arrow(pa.list_(pa.float32())),
    "arrow, fixed size": lambda: arrow(pa.list_(pa.float32(), 5)),
    "dict of columns": lambda: {**listed(), "embedding": VECTORS},
    "list of dicts": lambda: wide().to_dict("records"),
}


def saved(folder, name):
    FILES[name](folder / name)
    return folder / name
