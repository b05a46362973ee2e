"""The installed command and library, FetchContent, and the Debian package."""

import re
import shutil
from pathlib import Path

import numpy as np
import pytest
from docs.pages import block_with
from plugin.host import Instance
from support.paths import BUILD, EXAMPLES
from support.service import Service, configure
from support.waiting import until

STRICT = ["-Wall", "-Wextra", "-pedantic", "-Werror"]


@pytest.fixture(scope="module")
def prefix(run, tmp_path_factory):
    """An install that has since been moved, so that nothing in it can depend on where it was put."""
    folder = tmp_path_factory.mktemp("install")
    run("cmake", "--install", BUILD, "--prefix", folder / "first")
    return (folder / "first").rename(folder / "moved")


def run_command(run, command, model, *flags):
    np.save("x.npy", model.x)
    run(command, "run", model.path, "x.npy", "-o", "y.npy", *flags)
    return np.load("y.npy")


def test_the_installed_command(run, prefix, model):
    model.check(run_command(run, prefix / "bin/pulseline", model).tobytes())


def check_plugin(run, command, model):
    run(command, "plugin", model.path, "-o", "model.lv2")
    model.check(Instance(Path("model.lv2").resolve()).process(model.x[:, None]).tobytes(), delayed=True)


@pytest.mark.needs("PLUGINS")
def test_the_installed_command_makes_a_plugin(run, prefix, model):
    check_plugin(run, prefix / "bin/pulseline", model)


def test_the_c_example_with_pkg_config(run, prefix, model):
    library = next(prefix.rglob("libpulseline.so")).parent
    flags = run(
        "pkg-config", "--cflags", "--libs", "pulseline", env={"PKG_CONFIG_PATH": library / "pkgconfig"}
    )
    run("cc", "-std=c99", *STRICT, shutil.copy(EXAMPLES / "c/filter.c", "."), *flags.decode().split())
    model.check(run("./a.out", model.path, input=model.x.tobytes(), env={"LD_LIBRARY_PATH": library}))


def test_the_cmake_example_with_find_package(run, prefix, model):
    shutil.copytree(EXAMPLES / "cmake", "project")
    flags = f"-DCMAKE_CXX_FLAGS={' '.join(STRICT)}", "-DCMAKE_NO_SYSTEM_FROM_IMPORTED=ON"
    run("cmake", "-S", "project", "-B", "build", "-G", "Ninja", f"-DCMAKE_PREFIX_PATH={prefix}", *flags)
    run("cmake", "--build", "build")
    heard = run("build/callback", model.path, input=model.x.tobytes())
    model.check(heard, delayed=True)
    assert heard == run_command(run, prefix / "bin/pulseline", model, "--delayed")[: len(model.x)].tobytes()


def test_the_cmake_example_with_fetch_content(run, checkout, same_flags, model):
    # The build folder lies as deep as a preset's, and the links give the layers and their units their usual
    # paths. The objects then come from ccache, which saves minutes.
    build = checkout / "build/project"
    for folder in [BUILD / "layers", *BUILD.glob("CMakeFiles/pulseline_*.dir/Unity")]:
        usual, link = (base / folder.relative_to(BUILD) for base in (build, build / "_deps/pulseline-build"))
        usual.mkdir(parents=True)
        link.parent.mkdir(parents=True, exist_ok=True)
        link.symlink_to(usual)

    shutil.copytree(EXAMPLES / "cmake", "project")
    run("cmake", "-S", "project", "-B", build, "-G", "Ninja", f"-DPULSELINE_SOURCE={checkout}", *same_flags)
    run("cmake", "--build", build)
    model.check(run(build / "callback", model.path, input=model.x.tobytes()), delayed=True)


def test_the_library_exports_its_header_and_nothing_else(run, prefix):
    symbols = run(
        "nm", "-D", "--defined-only", "--format=just-symbols", next(prefix.rglob("libpulseline.so"))
    )
    exported = {symbol.partition("@")[0] for symbol in symbols.decode().split()} - {"PULSELINE_0"}
    header = (prefix / "include/pulseline/pulseline.h").read_text()
    assert exported == set(re.findall(r"\b(pulseline_\w+)\(", header))
    assert sorted(path.name for path in prefix.glob("include/*/*")) == ["pulseline.h", "pulseline.hpp"]


def check_service(usr):
    """It is set up as the docs say."""
    arguments = configure(block_with("sudo apt install"))
    service = Service(usr / "lib/systemd/system/pulseline.service")
    with service.running(arguments, {"PATH": f"{usr}/bin:/usr/bin:/bin"}):
        assert "serving 'overdrive' at" in service.log and Path("state").is_dir()
        shutil.copy(EXAMPLES / "fuzz.json", "etc/pulseline/overdrive.json")
        service.reload()
        until(lambda: "is at revision 2" in service.log)


@pytest.mark.needs("dpkg-shlibdeps", "PLUGINS", "SOUND_CARDS", "SYSTEMD")
def test_the_debian_package(run, workshop, model, tmp_path):
    run("cpack", "--config", BUILD / "CPackConfig.cmake", "-B", tmp_path)
    (package,) = tmp_path.glob("pulseline_*.deb")
    depends = run("dpkg-deb", "--field", package, "Depends")
    assert b"libsndfile1" in depends and b"librtaudio" in depends
    run("dpkg-deb", "--extract", package, "root")
    assert {"pulseline.hpp", "pulseline.pc", "pulselineConfig.cmake", "libpulseline.so.0"} <= {
        path.name for path in Path("root/usr").rglob("*")
    }
    check_service(Path("root/usr").resolve())
    check_plugin(run, "root/usr/bin/pulseline", model)
    model.check(run_command(run, "root/usr/bin/pulseline", model).tobytes())
