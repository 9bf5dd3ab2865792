"""Downloads and checks the built-in data sets."""

import logging
from dataclasses import dataclass
from pathlib import Path

import pooch

from fedtrial.atomic import replacing

TIMEOUT_SECONDS = 60
UCI = "https://archive.ics.uci.edu/ml/machine-learning-databases"


@dataclass(frozen=True)
class Source:
    address: str
    md5s: dict[str, str]
    unpacks_to: str | None = None  # the folder inside, when the one file is a tar archive


SOURCES = {
    "mnist": Source(
        "https://ossci-datasets.s3.amazonaws.com/mnist/",
        {
            "train-images-idx3-ubyte.gz": "f68b3c2dcbeaaa9fbdd348bbdeb94873",
            "train-labels-idx1-ubyte.gz": "d53e105ee54ea40749a09fcbcd1e9432",
            "t10k-images-idx3-ubyte.gz": "9fb629c4189551a2d022fa330f9573f3",
            "t10k-labels-idx1-ubyte.gz": "ec29112dd5afa0611ce80d1b7f02629c",
        },
    ),
    "fashion-mnist": Source(
        "http://fashion-mnist.s3-website.eu-central-1.amazonaws.com/",
        {
            "train-images-idx3-ubyte.gz": "8d4fb7e6c68d591d4c3dfef9ec88bf0d",
            "train-labels-idx1-ubyte.gz": "25c81989df183df01b3e8a0aad5dffbe",
            "t10k-images-idx3-ubyte.gz": "bef4ecab320f06d8554ea6380940ec79",
            "t10k-labels-idx1-ubyte.gz": "bb300cfdad3c16e7a12a480ee83cd310",
        },
    ),
    "cifar10": Source(
        "https://www.cs.toronto.edu/~kriz/",
        {"cifar-10-binary.tar.gz": "c32a1d4ab5d03f1284b67883e8d87530"},
        "cifar-10-batches-bin",
    ),
    "cifar100": Source(
        "https://www.cs.toronto.edu/~kriz/",
        {"cifar-100-binary.tar.gz": "03b5dce01913d631647c71ecec9e9cb8"},
        "cifar-100-binary",
    ),
    "heart-disease": Source(
        f"{UCI}/heart-disease/",
        {
            "processed.cleveland.data": "2d91a8ff69cfd9616aa47b59d6f843db",
            "processed.hungarian.data": "22e96bee155b5973568101c93b3705f6",
            "processed.switzerland.data": "9a87f7577310b3917730d06ba9349e20",
            "processed.va.data": "4249d03ca7711e84f4444768c9426170",
        },
    ),
    "adult": Source(
        f"{UCI}/adult/",
        {
            "adult.data": "5d7c39d7b8804f071cdd1f2a7c460872",
            "adult.test": "35238206dfdf7f1fe215bbb874adecdc",
        },
    ),
}


def fetch(name: str, root: Path, mirror: str | None) -> Path:
    """Fills root/name with whatever it lacks, and returns that folder."""
    source, folder = SOURCES[name], root / name
    pooch.get_logger().setLevel(logging.WARNING)
    for file, md5 in source.md5s.items():
        address = f"{(mirror or source.address).rstrip('/')}/{file}"
        if source.unpacks_to is None:
            _download(address, md5, folder / file)
            # pooch leaves its files private, but a cluster's data folder is often shared.
            (folder / file).chmod(folder.stat().st_mode & 0o666)
        elif not (folder / source.unpacks_to).is_dir():
            with replacing(folder / source.unpacks_to) as scratch:
                _download(address, md5, scratch.with_name(file), pooch.Untar(extract_dir="."))
    return folder


def _download(address: str, md5: str, path: Path, unpack: pooch.Untar | None = None) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    try:
        pooch.retrieve(
            address,
            f"md5:{md5}",
            fname=path.name,
            path=path.parent,
            processor=unpack,
            downloader=pooch.HTTPDownloader(progressbar=True, timeout=TIMEOUT_SECONDS),
        )
    except (OSError, ValueError) as error:
        raise OSError(
            f"cannot fetch {address} (--mirror gives another address): {error}"
        ) from error
