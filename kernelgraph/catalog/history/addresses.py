"""Which addresses a webhook from the API may reach."""

from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

NOT_PUBLIC = (
    "is not a public address, and a webhook from the API may reach no other "
    "(KERNELGRAPH_PRIVATE_WEBHOOKS)"
)
_GLOBAL_UNICAST, _NAT64 = ip_network("2000::/3"), ip_network("64:ff9b::/96")
# Python takes these for global, but Azure and Oracle serve a machine's own metadata there.
_METADATA = (ip_network("168.63.129.16/32"), ip_network("192.0.0.0/24"))


def is_public(address: IPv4Address | IPv6Address) -> bool:
    if isinstance(address, IPv4Address):
        is_metadata = any(address in each for each in _METADATA)
        return address.is_global and not address.is_multicast and not is_metadata
    if address in _NAT64:
        return is_public(IPv4Address(address.packed[-4:]))
    if inner := address.ipv4_mapped or address.sixtofour:
        return is_public(inner)
    return address in _GLOBAL_UNICAST and address.is_global


def is_private_literal(host: str) -> bool:
    """False for a name, since only its address at the time of posting can tell."""
    try:
        return not is_public(ip_address(host))
    except ValueError:
        return False
