"""The user's MNIST and CIFAR-10 files, as downloads and unpacking tools leave them."""

import gzip
import os
import pickle
import struct

import numpy as np
import pytest

from benchgrid.data import cifar10, mnist
from benchgrid.model.cells import Case
from benchgrid.model.errors import UserError
from benchgrid.workloads.base import all_workloads

pytestmark = pytest.mark.quick
RNG = np.random.RandomState(0)
DIGITS = RNG.randint(256, size=(6, 28, 28), dtype=np.uint8)
PICTURES = RNG.randint(256, size=(6, 3072), dtype=np.uint8)
LABELS = np.array([3, 0, 9, 1, 4, 7], np.uint8)


def idx(array):
    return struct.pack(f">{1 + array.ndim}I", 0x800 + array.ndim, *array.shape) + array.tobytes()


def write_mnist(folder, rename=str, pack=bytes):
    for prefix, part in [("train", slice(4)), ("t10k", slice(4, 6))]:
        for kind, array in [("images-idx3", DIGITS), ("labels-idx1", LABELS)]:
            file = folder / rename(f"{prefix}-{kind}-ubyte")
            file.parent.mkdir(parents=True, exist_ok=True)
            file.write_bytes(pack(idx(array[part])))


@pytest.mark.parametrize(
    ("rename", "pack"),
    [
        (str, bytes),
        ("{}.gz".format, gzip.compress),
        ("{}.gz".format, bytes),
        (lambda name: name.replace("-idx", ".idx"), bytes),
        (str.upper, gzip.compress),
        ("MNIST/raw/{}".format, bytes),
    ],
)
def test_mnist_reads_the_same_in_every_form(tmp_path, rename, pack):
    write_mnist(tmp_path, rename, pack)
    read = mnist.read(tmp_path)
    assert np.array_equal(np.concatenate([read["train_images"], read["test_images"]]), DIGITS)
    assert (list(read["train_labels"]), list(read["test_labels"])) == ([3, 0, 9, 1], [4, 7])


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        ("train-images-idx3-ubyte", idx(DIGITS[:4])[:-1], "truncated"),
        ("train-images-idx3-ubyte", gzip.compress(idx(DIGITS[:4]))[:-20], "truncated"),
        ("train-images-idx3-ubyte", b"", "truncated"),
        ("train-images-idx3-ubyte", idx(DIGITS[:4]) + b"x", "holds more"),
        ("train-images-idx3-ubyte", b"<html>404 Not Found</html>", "not an IDX file"),
        ("train-images-idx3-ubyte", idx(DIGITS[:4, :9]), "9 x 28"),
        ("train-images-idx3-ubyte", struct.pack(">4I", 0x803, 2**31, 28, 28), "1 to 1,000,000"),
        ("t10k-labels-idx1-ubyte", idx(LABELS), "6 labels for 2 images"),
        ("t10k-labels-idx1-ubyte", idx(LABELS[:2] + 10), "outside 0 to 9"),
        ("t10k-labels-idx1-ubyte", None, "has no"),
    ],
    ids=lambda value: value if isinstance(value, str) else "",
)
def test_a_bad_idx_file_is_named(tmp_path, name, content, cause):
    write_mnist(tmp_path)
    (tmp_path / name).unlink()
    if content is not None:
        (tmp_path / name).write_bytes(content)
    with pytest.raises(UserError, match=cause) as caught:
        mnist.read(tmp_path)
    assert name in str(caught.value)


def test_two_data_sets_in_one_folder_are_not_mixed(tmp_path):
    write_mnist(tmp_path / "digits")
    write_mnist(tmp_path / "fashion")
    with pytest.raises(UserError, match="both hold data"):
        mnist.read(tmp_path)


def binary(part):
    return np.hstack([LABELS[part, None], PICTURES[part]]).tobytes()


def pickled(protocol):
    return lambda part: pickle.dumps(
        {b"data": PICTURES[part], b"labels": LABELS[part].tolist()}, protocol
    )


def pickled_by_python_2(part):
    """The published form, in which names and pixels alike are 8-bit strings."""
    count, labels = len(LABELS[part]), b"".join(b"K%c" % label for label in LABELS[part])
    return (
        b"\x80\x02}(U\x04datacnumpy.core.multiarray\n_reconstruct\ncnumpy\nndarray\nK\x00\x85U\x01b"
        b"\x87R(K\x01K%cM\x00\x0c\x86cnumpy\ndtype\nU\x02u1K\x00K\x01\x87R(K\x03U\x01|NNN"
        b"J\xff\xff\xff\xffJ\xff\xff\xff\xffK\x00tb\x89T%b%btbU\x06labels](%beu."
    ) % (count, struct.pack("<I", 3072 * count), PICTURES[part].tobytes(), labels)


def write_cifar(folder, suffix, encode):
    folder.mkdir(exist_ok=True)
    for index, name in enumerate(["data_batch_1", "data_batch_2", "test_batch"]):
        (folder / f"{name}{suffix}").write_bytes(encode(slice(2 * index, 2 * index + 2)))


@pytest.mark.parametrize(
    ("suffix", "encode"),
    [(".bin", binary), ("", pickled_by_python_2), *(("", pickled(n)) for n in (2, 4, 5))],
)
def test_cifar10_reads_the_same_in_every_form(tmp_path, suffix, encode):
    write_cifar(tmp_path / "cifar-10-batches", suffix, encode)
    read = cifar10.read(tmp_path)
    assert np.array_equal(read["train_images"], PICTURES[:4].reshape(4, 3, 32, 32))
    assert np.array_equal(read["test_images"], PICTURES[4:].reshape(2, 3, 32, 32))
    assert (list(read["train_labels"]), list(read["test_labels"])) == ([3, 0, 9, 1], [4, 7])


@pytest.mark.parametrize(("suffix", "encode"), [(".bin", binary), ("", pickled(2))])
@pytest.mark.parametrize("kept", [0, 1, 100, -1])
def test_a_truncated_batch_is_named(tmp_path, suffix, encode, kept):
    write_cifar(tmp_path, suffix, encode)
    file = tmp_path / f"data_batch_2{suffix}"
    file.write_bytes(file.read_bytes()[:kept])
    with pytest.raises(UserError, match=r"data_batch_2\S* is truncated"):
        cifar10.read(tmp_path)


def test_a_pickle_is_never_executed(tmp_path):
    class MakesFolder:
        def __reduce__(self):
            return os.mkdir, (str(tmp_path / "made"),)

    write_cifar(tmp_path, "", lambda part: pickle.dumps({b"data": MakesFolder()}))
    with pytest.raises(UserError, match=r"data_batch_1 asks to run \w+\.mkdir"):
        cifar10.read(tmp_path)
    assert not (tmp_path / "made").exists()


@pytest.mark.parametrize("name", ["cifar_mlp", "resnet"])
def test_the_users_images_reach_the_network_with_their_labels(tmp_path, name):
    write_cifar(tmp_path, ".bin", binary)
    np.savez(tmp_path / "stored.npz", **cifar10.read(tmp_path))
    case = Case(name, {"batch": 3}, data={"cifar10": str(tmp_path / "stored.npz")})
    workload = all_workloads()[name]
    inputs = workload.inputs(case)
    rows = [list(LABELS).index(label) for label in inputs["y"]]
    assert np.allclose(inputs["x"].reshape(3, -1) * 255, PICTURES[rows])
    assert workload.work(case).data == "your CIFAR-10 files"
