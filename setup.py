"""Maps the top-level source folders into one package, `fanline`, and builds its web pages."""

import runpy
import shutil
from pathlib import Path

from setuptools import find_packages, setup
from setuptools.command.build_py import build_py

MAPPED_FOLDERS = ["schema", "resolvers", "workers", "migrations"]


class BuildWithWebPages(build_py):
    def run(self) -> None:
        package = Path(self.build_lib, "fanline")
        # Setuptools reuses this folder, and would ship what an earlier build left in it.
        shutil.rmtree(package, ignore_errors=True)
        super().run()
        web = runpy.run_path("frontend_demo/bundle.py")
        if web["is_wanted"]():
            web["build"]()
            if not self.editable_mode:
                shutil.copytree(web["BUNDLE"], package / "server" / "bundle")


setup(
    cmdclass={"build_py": BuildWithWebPages},
    packages=[
        *find_packages(include=["fanline", "fanline.*"]),
        *(
            f"fanline.{package}"
            for folder in MAPPED_FOLDERS
            for package in find_packages(include=[folder, f"{folder}.*"])
        ),
    ],
    package_dir={"fanline": "fanline"} | {f"fanline.{name}": name for name in MAPPED_FOLDERS},
    package_data={"": ["py.typed", "*.lua", "*.sql", "*.mako", "*.txt", "*.json"]},
)
