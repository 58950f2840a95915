"""Throwaway certificate authorities. None outlives the control planes that trust it."""

import base64
import ipaddress
import ssl
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self, cast

from cryptography import x509
from cryptography.hazmat.primitives import hashes, serialization
from cryptography.hazmat.primitives.asymmetric import ec, rsa
from cryptography.x509.oid import ExtendedKeyUsageOID, NameOID

from harness.machine.ports import LOOPBACK

_Key = ec.EllipticCurvePrivateKey | rsa.RSAPrivateKey
# Kueue replaces a certificate that has under 90 days left.
_LIFETIME = timedelta(days=3650)


@dataclass(frozen=True)
class Certificate:
    """A folder with `tls.crt`, `tls.key` and `ca.crt`."""

    folder: Path

    @property
    def cert(self) -> Path:
        return self.folder / "tls.crt"

    @property
    def key(self) -> Path:
        return self.folder / "tls.key"

    @property
    def ca(self) -> Path:
        return self.folder / "ca.crt"

    @property
    def ca_pem(self) -> str:
        return self.ca.read_text("ascii")

    @property
    def ca_bundle(self) -> str:
        """The authority as a webhook's `caBundle` holds it."""
        return base64.b64encode(self.ca.read_bytes()).decode()

    def server_context(self) -> ssl.SSLContext:
        context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        context.load_cert_chain(self.cert, self.key)
        context.num_tickets = 0
        return context


class Authority:
    def __init__(self, name: str, *, use_rsa: bool = False) -> None:
        self._key: _Key = rsa.generate_private_key(65537, 2048) if use_rsa else _new_key()
        self._name = _common_name(name)
        signing = x509.KeyUsage(True, False, False, False, False, True, True, False, False)
        self._certificate = (
            self._draft(self._name, self._key, [x509.DNSName(name)])
            .add_extension(x509.BasicConstraints(ca=True, path_length=None), critical=True)
            .add_extension(signing, critical=True)
            .sign(self._key, hashes.SHA256())
        )

    @classmethod
    def load(cls, path: Path) -> Self:
        loaded, pem = cls.__new__(cls), path.read_bytes()
        loaded._key = cast(_Key, serialization.load_pem_private_key(pem, None, unsafe_skip_rsa_key_validation=True))
        loaded._certificate = x509.load_pem_x509_certificate(pem)
        loaded._name = loaded._certificate.subject
        return loaded

    def save(self, path: Path) -> None:
        path.write_bytes(self.key_pem + self._pem)

    @property
    def key_pem(self) -> bytes:
        return _key_pem(self._key)

    @property
    def ca_bundle(self) -> str:
        return base64.b64encode(self._pem).decode()

    @property
    def _pem(self) -> bytes:
        return self._certificate.public_bytes(serialization.Encoding.PEM)

    def issue(self, folder: Path, *dns_names: str) -> Certificate:
        """Write a certificate for loopback, and for `dns_names`, into a new folder."""
        key = _new_key()
        names: list[x509.GeneralName] = [x509.DNSName(name) for name in ("localhost", *dns_names)]
        names.append(x509.IPAddress(ipaddress.ip_address(LOOPBACK)))
        usage = x509.ExtendedKeyUsage([ExtendedKeyUsageOID.SERVER_AUTH])
        issuer = x509.AuthorityKeyIdentifier.from_issuer_public_key(self._key.public_key())
        leaf = (
            self._draft(_common_name("mkharness"), key, names)
            .add_extension(usage, critical=False)
            .add_extension(issuer, critical=False)
            .sign(self._key, hashes.SHA256())
        )
        folder.mkdir(mode=0o700)
        issued = Certificate(folder)
        issued.key.write_bytes(_key_pem(key))
        issued.cert.write_bytes(leaf.public_bytes(serialization.Encoding.PEM))
        issued.ca.write_bytes(self._pem)
        return issued

    def _draft(self, subject: x509.Name, key: _Key, names: list[x509.GeneralName]) -> x509.CertificateBuilder:
        now = datetime.now(UTC)
        return (
            x509.CertificateBuilder()
            .subject_name(subject)
            .issuer_name(self._name)
            .public_key(key.public_key())
            .serial_number(x509.random_serial_number())
            .not_valid_before(now - timedelta(hours=1))
            .not_valid_after(now + _LIFETIME)
            .add_extension(x509.SubjectAlternativeName(names), critical=False)
            .add_extension(x509.SubjectKeyIdentifier.from_public_key(key.public_key()), critical=False)
        )


def _new_key() -> ec.EllipticCurvePrivateKey:
    return ec.generate_private_key(ec.SECP256R1())


def _common_name(name: str) -> x509.Name:
    return x509.Name([x509.NameAttribute(NameOID.COMMON_NAME, name)])


def _key_pem(key: _Key) -> bytes:
    # PKCS#1 for RSA, the only form in which Kueue reads an authority's key.
    return key.private_bytes(
        serialization.Encoding.PEM, serialization.PrivateFormat.TraditionalOpenSSL, serialization.NoEncryption()
    )
