"""Authorities and certificates for tests, made by the openssl program."""

import subprocess
from dataclasses import dataclass
from pathlib import Path


@dataclass
class Certificate:
    file: Path
    key: Path

    def issue(self, name, subject, *extensions, is_authority=False):
        """Its file holds the whole chain."""
        signer = ["-CA", self.file, "-CAkey", self.key]
        made = make(self.file.parent / name, subject, extensions, is_authority, signer)
        made.file.write_text(made.file.read_text() + self.file.read_text())
        return made


def make(path, subject, extensions, is_authority, signer=()):
    made = Certificate(path.with_suffix(".crt"), path.with_suffix(".key"))
    command = ["openssl", "req", "-x509", "-nodes", "-subj", subject, *signer]
    command += ["-newkey", "ec", "-pkeyopt", "ec_paramgen_curve:P-256"]
    for extension in (f"basicConstraints=CA:{str(is_authority).upper()}", *extensions):
        command += ["-addext", extension]
    command += ["-config", "/dev/null", "-out", made.file, "-keyout", made.key]
    subprocess.run(command, check=True, capture_output=True)
    return made


def authority(path):
    return make(path, f"/CN={path.name}", (), is_authority=True)
