"""Defines the 64-bit address space that holds all memory of a run.

The top 24 bits name a region: a binding, a global variable, a pointer argument or an image. A region's number is a
hash of what the source calls it, so no pass can move it.
"""

import numpy as np

from ..ir.arithmetic import Lanes, signed
from ..ir.types import PRIVATE, SHARED
from .noise import hash_key

APERTURES = {SHARED: 1, PRIVATE: 2}
"""The high words of generic pointers to shared and to private memory."""

REGION_SHIFT = 40
SHARED_REGION, PRIVATE_REGION = 1, 2
_FIRST_HASHED_REGION, _HASHED_REGIONS = 256, 2**22

# Just below a multiple of 2**32, so that code which forgets a carry goes astray.
_GLOBAL_START = 2**39 - 256
# In the middle of the low word, so that a 32-bit offset may be negative.
_BOUND_START = 2**31
_ELEMENT_SHIFT, _ELEMENTS = 33, 128
_LOW_WORD = np.uint64(2**32 - 1)


def global_address(*key: object) -> int:
    return ((hash_key(*key) % _HASHED_REGIONS + _FIRST_HASHED_REGION) << REGION_SHIFT) + _GLOBAL_START


def pointers_from(hashes: Lanes) -> Lanes:
    """Returns a pointer for each hash, each into a region of its own."""
    regions = hashes % _HASHED_REGIONS + _FIRST_HASHED_REGION
    return np.asarray((regions << REGION_SHIFT) + _GLOBAL_START)


def bound_address(*key: object) -> int:
    """Returns the start of a buffer or an image, whose pointers are only 32-bit offsets."""
    return global_address(*key) - _GLOBAL_START + _BOUND_START


def add_offset(addresses: Lanes, offsets: Lanes) -> Lanes:
    """Moves within a bound region, wrapping at 32 bits."""
    return np.asarray((addresses & ~_LOW_WORD) | ((addresses + offsets) & _LOW_WORD))


def offset_within(addresses: Lanes) -> Lanes:
    return (addresses - _BOUND_START).astype(np.uint32)


def choose_element(addresses: Lanes, elements: Lanes) -> Lanes:
    return np.asarray(addresses + ((elements % _ELEMENTS).astype(np.uint64) << _ELEMENT_SHIFT))


def sign_extend(offsets: Lanes) -> Lanes:
    return signed(offsets).astype(np.uint64)


def shared_addresses(offsets: Lanes) -> Lanes:
    return offsets.astype(np.uint32).astype(np.uint64) | SHARED_REGION << REGION_SHIFT


def private_addresses(lanes: Lanes, offsets: Lanes) -> Lanes:
    """Returns the addresses of offsets in each lane's private memory. A workgroup's lanes span several regions."""
    return np.asarray((lanes.astype(np.uint64) << 32) + offsets.astype(np.uint32) + (PRIVATE_REGION << REGION_SHIFT))


def is_local(addresses: Lanes) -> Lanes:
    """Returns which addresses are shared or private, and so gone when the shader ends."""
    regions = addresses >> REGION_SHIFT
    return (regions > 0) & (regions < _FIRST_HASHED_REGION)


def describe_offset(address: int) -> str:
    """Describes where an address lies in its region."""
    within = address % 2**REGION_SHIFT
    if abs(within - _GLOBAL_START) < 2**30:
        return f"byte {within - _GLOBAL_START}"
    element, offset = divmod(within, 2**_ELEMENT_SHIFT)
    return f"byte {offset - _BOUND_START}" + (f" of element {element}" if element else "")
