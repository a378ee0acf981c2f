"""Mints a Muster ticket. Copy this file into a backend; it needs `pip install pynacl`.

docs/wire-format.md has the layout.
"""

import base64
import hashlib
import ipaddress
import secrets
import struct
import time
import unicodedata

from nacl.bindings import crypto_aead_xchacha20poly1305_ietf_encrypt as encrypt

PREAMBLE = b"NETCODE 1.02\0MUSTER\0\0"
ROLES = ["player", "observer", "coach"]


def mint_ticket(private_key, addresses, key, *, name="", party=None, team=None,
                role="player", priority=False, lifetime_sec=600):
    """One line of base64, which lets one player in once.

    `private_key` is the text of the server's `private.key`, and `addresses` is a list of its public
    (IP, port) pairs.
    """
    if not 1 <= len(addresses) <= 8:
        raise ValueError("a ticket names 1 to 8 addresses")
    if key.startswith("guest:"):
        raise ValueError("a key that starts with 'guest:' belongs to a guest")
    if role not in ROLES:
        raise ValueError(f"the role must be one of {ROLES}")
    if role == "coach" and team in (None, "spectator", "unassigned"):
        raise ValueError("a coach needs a playing side")
    if not 1 <= lifetime_sec <= 30 * 24 * 3600:
        raise ValueError("a ticket lasts from a second to thirty days")
    client_id = secrets.randbits(64)
    user_data = (
        b"\xfd" + struct.pack("<Q", client_id)
        + _text("key", key, 64)
        + b"\0"
        + (b"\0" if party is None else b"\1" + _text("party", party, 64))
        + (b"\0" if team is None else b"\1" + _text("team", team, 32))
    )
    # The name gets the room that its length, the role and the priority leave.
    name = (name or key).encode()[:253 - len(user_data)].decode(errors="ignore").encode()
    user_data += bytes([len(name)]) + name + bytes([ROLES.index(role), bool(priority)])

    connection = struct.pack("<iI", 10, len(addresses))
    for ip, port in addresses:
        ip = ipaddress.ip_address(ip)
        connection += bytes([1 if ip.version == 4 else 2]) + ip.packed + struct.pack("<H", port)
    connection += secrets.token_bytes(64)

    now = int(time.time())
    expiry = struct.pack("<Q", now + int(lifetime_sec) + 1)
    nonce = secrets.token_bytes(24)
    private = (struct.pack("<Q", client_id) + connection + user_data).ljust(1008, b"\0")
    sealed = encrypt(private, PREAMBLE + expiry, nonce, base64.b64decode(private_key))
    header = struct.pack("<Q", client_id) + PREAMBLE + struct.pack("<Q", now) + expiry
    return base64.b64encode(header + nonce + sealed + connection).decode()


def key_for_match(fleet_key, game_server_name):
    """The `private_key` of one match in an Agones fleet."""
    message = b"muster match " + game_server_name.encode()
    digest = hashlib.blake2s(message, key=base64.b64decode(fleet_key)).digest()
    return base64.b64encode(digest).decode()


def _text(what, text, most_bytes):
    encoded = text.encode()
    if not 1 <= len(encoded) <= most_bytes:
        raise ValueError(f"the {what} must have 1 to {most_bytes} bytes")
    if any(unicodedata.category(character) == "Cc" for character in text):
        raise ValueError(f"the {what} has a control character")
    return bytes([len(encoded)]) + encoded
