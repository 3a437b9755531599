"""The dynamic section and dynamic symbols, found as the loader finds them: through segments."""

from collections.abc import Iterator
from typing import Any

from elftools.common.exceptions import ELFError

from recipe_lint.binaries.image import Image
from recipe_lint.model.binary import Import, Symbols
from recipe_lint.support import allowance as cost
from recipe_lint.support import limits
from recipe_lint.support.text import decode, footprint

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
        if segment and segment.p_filesz:
            layout = image.structs.Elf_Dyn
            count = min(segment.p_filesz // layout.sizeof(), limits.ELF_ENTRIES)
            for entry in image.records(layout, segment.p_offset, count):
                if entry.d_tag == "DT_NULL":
                    break
                self._tags.setdefault(entry.d_tag, []).append(entry.d_val)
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
        plain: list[str] = []
        versioned: list[str] = []
        for (offset, info, section), (version_index,) in self._symbol_rows():
            binding, index = info >> 4, version_index & ~_HIDDEN
            if binding == _LOCAL or not offset:
                continue
            name = self._string(offset)
            if not section:
                if binding != _WEAK:
                    imports.append(Import(name, *needed.get(index, ())))
            elif index < _FIRST_VERSION or index not in defined_versions:
                plain.append(name)
            else:
                versioned.append(f"{name}@{defined_versions[index]}")
                self._image.spend(cost.NAME + footprint(versioned[-1]))
                if index == _FIRST_VERSION or not version_index & _HIDDEN:
                    versioned.append(name)
        self._image.spend(cost.IMPORT * len(imports))  # Pays for binding them later.
        return Symbols(
            tuple(imports),
            frozenset(plain),
            frozenset(versioned),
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

    def _linked_list(self, layout: Any, link: str, offset: int) -> Iterator[tuple[int, Any]]:
        """Records and their offsets. The field `link` is the distance to the next, or 0 at the end.

        The loader follows these links too. pyelftools' own walk trusts counts and section headers.
        """
        for _ in range(limits.ELF_ENTRIES):
            (record,) = self._image.records(layout, offset)
            yield offset, record
            if not record[link]:
                return
            offset += record[link]
        raise ELFError("a list of symbol versions has no end")

    def _version_name(self, offset: int) -> str:
        return self._string(offset)[:256]

    def _defined_versions(self) -> Iterator[tuple[int, str]]:
        if "DT_VERDEF" not in self._tags:
            return
        structs, start = self._image.structs, self._offset("DT_VERDEF")
        for offset, version in self._linked_list(structs.Elf_Verdef, "vd_next", start):
            (name,) = self._image.records(structs.Elf_word("vda_name"), offset + version.vd_aux)
            yield version.vd_ndx, self._version_name(name)

    def _needed_versions(self) -> Iterator[tuple[int, str, str, bool]]:
        """For each: its index, its library, its name, and whether the need is weak."""
        if "DT_VERNEED" not in self._tags:
            return
        structs, start, seen = self._image.structs, self._offset("DT_VERNEED"), 0
        for offset, need in self._linked_list(structs.Elf_Verneed, "vn_next", start):
            library = self._string(need.vn_file)
            for _, each in self._linked_list(structs.Elf_Vernaux, "vna_next", offset + need.vn_aux):
                if (seen := seen + 1) > limits.ELF_ENTRIES:
                    raise ELFError("it needs implausibly many symbol versions")
                weak = bool(each.vna_flags & _WEAK_VERSION)
                yield each.vna_other & ~_HIDDEN, library, self._version_name(each.vna_name), weak
