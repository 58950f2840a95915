"""TLS for clients that connect to one server again and again."""

import ssl
import tempfile
from collections.abc import Iterable
from typing import Any, Self


class ResumingContext(ssl.SSLContext):
    """Each watch takes a connection, and a full handshake costs fifteen times as much as a resumed one."""

    _session: ssl.SSLSession | None = None

    @classmethod
    def trusting(cls, ca_pem: str, client_pem: bytes = b"") -> Self:
        context = cls(ssl.PROTOCOL_TLS_CLIENT)
        # TLS 1.3 exchanges new keys even when it resumes.
        context.maximum_version = ssl.TLSVersion.TLSv1_2
        if ca_pem:
            # Only ASCII is taken, though a bundle's comments may have more.
            context.load_verify_locations(cadata=ca_pem.encode("ascii", "replace").decode())
        if client_pem:
            # A key is read only from a file. With no password given, OpenSSL would ask the terminal for one.
            with tempfile.NamedTemporaryFile(buffering=0) as file:
                file.write(client_pem)
                context.load_cert_chain(file.name, password="")
        return context

    def remember(self, connection: ssl.SSLSocket | ssl.SSLObject) -> None:
        """Call it once the handshake is over. `wrap_socket` does."""
        if not connection.session_reused:
            self._session = connection.session

    def wrap_socket(self, *arguments: Any, **options: Any) -> ssl.SSLSocket:
        options["session"] = self._session
        connection = super().wrap_socket(*arguments, **options)
        self.remember(connection)
        return connection

    def wrap_bio(self, *arguments: Any, **options: Any) -> ssl.SSLObject:
        options["session"] = self._session
        return super().wrap_bio(*arguments, **options)

    def set_alpn_protocols(self, alpn_protocols: Iterable[str]) -> None:
        """urllib3 sets HTTP/1.1, the default, for each connection. That frees what another thread may be reading."""
