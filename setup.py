"""Maps the top-level source folders into the one installed package, `fanline`."""

from setuptools import find_packages, setup

MAPPED_FOLDERS = ["schema", "resolvers", "workers", "migrations"]

setup(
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
