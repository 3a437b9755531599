"""The dynamic section and dynamic symbols, found as the loader finds them: through segments."""

from array import array
from collections.abc import Iterator

from elftools.common.exceptions import ELFError
from elftools.elf.enums import ENUM_D_TAG_COMMON

from recipe_lint.binaries.image import Image
from recipe_lint.model.binary import Import, Symbols
from recipe_lint.support import allowance as cost
from recipe_lint.support import limits
from recipe_lint.support.name_sets import name_set
from recipe_lint.support.text import decode, footprint

_TAGS = {code: name for name, code in ENUM_D_TAG_COMMON.items()}
_LOCAL, _WEAK = 0, 2
_WEAK_VERSION = 2
_HIDDEN = 0x8000
# glibc lets an unversioned reference bind to a library's first version, even a hidden one.
_FIRST_VERSION = 2


class Dynamic:
    def __init__(self, image: Image) -> None:
        self._image = image
        self._tags: dict[str, list[int]] = {}
        segment = image.segment("PT_DYNAMIC")
        if segment and segment.size:
            layout = "qQ" if image.is_64_bit else "iI"  # d_tag, d_val
            count = min(segment.size // image.structs.Elf_Dyn.sizeof(), limits.ELF_ENTRIES)
            for tag, value in image.records(layout, segment.offset, count):
                if not tag:
                    break
                self._tags.setdefault(_TAGS.get(tag, ""), []).append(value)
        self._strings = b""
        if "DT_STRTAB" in self._tags:
            size = self.number("DT_STRSZ")
            self._strings = image.read(self._offset("DT_STRTAB"), size, "the string table")
        # Names may overlap, so a small table could otherwise yield gigabytes of them.
        self._name_bytes_left = 2 * len(self._strings) + limits.MIB

    def __bool__(self) -> bool:
        return bool(self._tags)

    def number(self, tag: str) -> int:
        return self._tags.get(tag, [0])[-1]

    def strings(self, tag: str) -> tuple[str, ...]:
        return tuple(map(self._string, self._tags.get(tag, ())))

    def file_names(self, tag: str) -> tuple[str, ...]:
        names = self.strings(tag)
        if any(len(name) > limits.PATH_BYTES for name in names):
            raise ELFError(f"its {tag} is longer than a path can be")
        return names

    def search_path(self, tag: str) -> tuple[str, ...] | None:
        values = self.strings(tag)
        if not values:
            return None
        if values[-1].count(":") > limits.ELF_ENTRIES:
            raise ELFError("its run path has implausibly many entries")
        return tuple(values[-1].split(":"))

    def versions_only(self) -> Symbols:
        needs = self._needed_versions()
        return Symbols(needed_versions=tuple((x, name) for _, x, name, weak in needs if not weak))

    def symbols(self) -> Symbols:
        if "DT_SYMTAB" not in self._tags:
            return Symbols()
        defined_versions = dict(self._defined_versions())
        needs = list(self._needed_versions())
        needed = {index: (version, library) for index, library, version, _ in needs}
        imports: list[Import] = []
        # Only where the names are, since a large library's would not all fit in memory as text.
        plain, versioned, version_indexes = array("I"), array("I"), array("H")
        for (offset, info, section), (version_index,) in self._symbol_rows():
            binding, index = info >> 4, version_index & ~_HIDDEN
            if binding == _LOCAL or not offset:
                continue
            if not section:
                name = self._string(offset)
                if binding != _WEAK:
                    imports.append(Import(name, *needed.get(index, ())))
            elif index < _FIRST_VERSION or index not in defined_versions:
                plain.append(offset)
            else:
                versioned.append(offset)
                version_indexes.append(version_index)

        def spellings() -> Iterator[str]:
            for name, with_flag in zip(map(self._string, versioned), version_indexes, strict=True):
                index = with_flag & ~_HIDDEN
                yield (whole := f"{name}@{defined_versions[index]}")
                self._image.spend(cost.NAME + footprint(whole))
                if index == _FIRST_VERSION or not with_flag & _HIDDEN:
                    yield name

        self._image.spend(cost.IMPORT * len(imports))  # Pays for binding them later.
        return Symbols(
            tuple(imports),
            name_set(map(self._string, plain)),
            name_set(spellings()),
            frozenset(defined_versions.values()),
            tuple((library, version) for _, library, version, weak in needs if not weak),
        )

    def _string(self, offset: int) -> str:
        end = self._strings.find(b"\0", offset)
        self._name_bytes_left -= end - offset
        if end < 0 or self._name_bytes_left < 0:
            raise ELFError("a name does not fit the string table")
        name = decode(self._strings[offset:end])
        self._image.spend(cost.NAME + footprint(name))
        return name

    def _offset(self, tag: str) -> int:
        offset = self._image.offset_of(self.number(tag))
        if offset is None:
            raise ELFError(f"{tag} points outside the file")
        return offset

    def _symbol_rows(self) -> Iterator[tuple[tuple[int, ...], tuple[int, ...]]]:
        image, count = self._image, self._symbol_count()
        if count > limits.ELF_SYMBOLS:
            raise ELFError(f"it claims an implausible {count} dynamic symbols")
        layout = "IBxH16x" if image.is_64_bit else "I8xBxH"  # st_name, st_info, st_shndx
        rows = image.table(layout, self._offset("DT_SYMTAB"), count)
        if "DT_VERSYM" not in self._tags:
            return ((row, (1,)) for row in rows)
        return zip(rows, image.table("H", self._offset("DT_VERSYM"), count), strict=True)

    def _symbol_count(self) -> int:
        """No dynamic entry gives it. Without sections, it follows from a hash table."""
        image = self._image
        row_size = image.structs.Elf_Sym.sizeof()
        if section := image.section(".dynsym"):
            return section.size // row_size
        if "DT_HASH" in self._tags:
            return next(image.table("4xI", self._offset("DT_HASH"), 1))[0]
        if "DT_GNU_HASH" not in self._tags:
            return 0
        start = self._offset("DT_GNU_HASH")
        buckets, first_hashed, bloom_words = next(image.table("III", start, 1))
        start += 16 + bloom_words * (8 if image.is_64_bit else 4)
        last = max(image.table("I", start, min(buckets, limits.ELF_SYMBOLS)), default=(0,))[0]
        if last < first_hashed:
            # Nothing is exported. Linkers put the strings right after the symbols.
            return max(0, self._offset("DT_STRTAB") - self._offset("DT_SYMTAB")) // row_size
        chain = start + 4 * (buckets + last - first_hashed)
        length = min(limits.ELF_ENTRIES, max(0, image.size - chain) // 4)
        for step, (word,) in enumerate(image.table("I", chain, length)):
            if word & 1:
                return last + step + 1
        raise ELFError("its symbol hash table has no end")

    def _linked_list(self, layout: str, offset: int) -> Iterator[tuple[int, ...]]:
        """Each record's offset and fields. The last field is the distance to the next, or 0.

        The loader follows these links too. pyelftools' own walk trusts counts and section headers.
        """
        for _ in range(limits.ELF_ENTRIES):
            *fields, distance = next(self._image.records(layout, offset))
            yield offset, *fields
            if not distance:
                return
            offset += distance
        raise ELFError("a list of symbol versions has no end")

    def _version_name(self, offset: int) -> str:
        return self._string(offset)[:256]

    def _defined_versions(self) -> Iterator[tuple[int, str]]:
        if "DT_VERDEF" not in self._tags:
            return
        # vd_ndx, vd_aux, vd_next
        for offset, index, to_name in self._linked_list("4xH6xII", self._offset("DT_VERDEF")):
            (name,) = next(self._image.records("I", offset + to_name))
            yield index, self._version_name(name)

    def _needed_versions(self) -> Iterator[tuple[int, str, str, bool]]:
        """For each: its index, its library, its name, and whether the need is weak."""
        if "DT_VERNEED" not in self._tags:
            return
        seen = 0
        # vn_file, vn_aux, vn_next; then vna_flags, vna_other, vna_name, vna_next
        for offset, file, to_first in self._linked_list("4xIII", self._offset("DT_VERNEED")):
            library = self._string(file)
            for _, flags, index, name in self._linked_list("4xHHII", offset + to_first):
                if (seen := seen + 1) > limits.ELF_ENTRIES:
                    raise ELFError("it needs implausibly many symbol versions")
                weak = bool(flags & _WEAK_VERSION)
                yield index & ~_HIDDEN, library, self._version_name(name), weak
