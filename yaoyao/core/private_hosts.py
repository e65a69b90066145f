"""Which addresses the server may connect to for an agent, or for a URL that a user gave."""

import asyncio
import socket
import ssl
from collections.abc import Sequence
from functools import cache
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network
from urllib.parse import urlsplit

from django.conf import settings
from django.utils.translation import gettext_lazy as _

Address = IPv4Address | IPv6Address

FAKE_ADDRESSES = ip_network("198.18.0.0/15")
"""Clash and proxies like it answer every name with one of these, and connect by the name."""

NOT_FOR_NOTIFICATIONS = _("That is a private address. An admin can allow its host with YAOYAO_NOTIFY_PRIVATE_HOSTS.")

_PUBLIC_IPV6 = ip_network("2000::/3")
_NAT64 = ip_network("64:ff9b::/96")
# Older releases of Python count parts of these as global.
_RESERVED = [ip_network(one) for one in ("192.0.0.0/24", "192.88.99.0/24", "2001::/23", "3fff::/20")]
# These hand out a cloud machine's credentials, as do all link-local addresses.
_METADATA_SERVICES = {
    ip_address(one)
    for one in (
        "168.63.129.16",  # Azure
        "100.100.100.200",  # Alibaba Cloud
        "192.0.0.192",  # Oracle Cloud
        "fd00:ec2::254",  # AWS
        "fd00:ec2::23",  # AWS EKS
        "fd20:ce::254",  # Google Cloud
        "fd00:42::42",  # Scaleway
    )
}


class NotPublic(Exception):
    def __init__(self, address: Address) -> None:
        self.is_fake = address in FAKE_ADDRESSES


async def resolve(host: str, *, may_be_private: bool) -> str:
    """The address to connect to. The caller must use it in place of the name, whose next lookup may differ."""
    found = await asyncio.get_running_loop().getaddrinfo(host, None, type=socket.SOCK_STREAM)
    return first_if_allowed(found, may_be_private=may_be_private)


def first_if_allowed(found: Sequence[tuple], *, may_be_private: bool) -> str:
    """The first of the addresses that `getaddrinfo` found. Raises if any of them is not allowed."""
    addresses = [ip_address(str(place[0]).partition("%")[0]) for *_kind, place in found]
    for address in addresses:
        if not is_allowed(address, may_be_private=may_be_private):
            raise NotPublic(address)
    return str(addresses[0])


def is_listed(url: str, private_hosts: Sequence[str]) -> bool:
    parts = urlsplit(url)
    port = parts.port or {"http": 80, "https": 443}.get(parts.scheme)
    listed = (urlsplit(f"//{host}") for host in private_hosts)
    return any(one.hostname == parts.hostname and one.port in {None, port} for one in listed)


@cache
def certificates() -> ssl.SSLContext:
    import httpx2  # It is slow to load, and most processes that check an address send nothing with it.

    return httpx2.create_ssl_context()


def is_allowed(address: Address, *, may_be_private: bool) -> bool:
    address = _destination_of(address)
    if address.is_link_local or address in _METADATA_SERVICES:
        return False
    if may_be_private or (address in FAKE_ADDRESSES and settings.PROXY_GIVES_FAKE_ADDRESSES):
        return True
    is_reserved = any(address in network for network in _RESERVED) or address.is_multicast
    return address.is_global and not is_reserved and (address.version == 4 or address in _PUBLIC_IPV6)


def _destination_of(address: Address) -> Address:
    """The IPv4 address that an IPv6 address embeds, if any, or else the address itself."""
    if isinstance(address, IPv4Address):
        return address
    is_isatap = address.packed[8:12] in {b"\0\0\x5e\xfe", b"\2\0\x5e\xfe"} and address in _PUBLIC_IPV6
    if address in _NAT64 or is_isatap:
        return IPv4Address(address.packed[12:])
    return address.ipv4_mapped or address.sixtofour or address
