package trace

import (
	"hash/maphash"
	"math/bits"
)

// nameBudget is the room for the text of keys. Only a few are ever printed,
// and the text of ten million can exceed a gigabyte.
const nameBudget = 96 << 20

// A keyTable numbers keys. It tells them apart by a randomly seeded 128-bit
// hash, so that memory does not depend on their length; among ten million
// keys, the odds of a collision are below 10^-24.
type keyTable struct {
	entries column[keyEntry]
	text    column[byte] // each name is its length in lengthBytes, then itself
	budget  int

	seeds  [2]maphash.Seed
	hashes column[[2]uint64]
	slots  []uint32 // open addressing; a key's number + 1, or 0
}

type keyEntry struct {
	rows uint32
	line uint32 // of the first row
	name uint32 // the offset in text of its first byte, or 0 if it was not kept
}

const lengthBytes = 3 // enough for any line

func newKeyTable(budget int) keyTable {
	return keyTable{
		budget: budget,
		seeds:  [2]maphash.Seed{maphash.MakeSeed(), maphash.MakeSeed()},
		slots:  make([]uint32, 64),
	}
}

// add counts a row of the key, and returns the key's number.
func (k *keyTable) add(key string, line int) uint32 {
	hash := [2]uint64{maphash.String(k.seeds[0], key), maphash.String(k.seeds[1], key)}
	slot := k.find(hash)
	if *slot == 0 {
		k.hashes.append(hash)
		k.entries.append(keyEntry{line: uint32(line)})
		*slot = uint32(k.entries.len)
	}
	id := *slot - 1
	entry := k.entries.at(int(id))
	entry.rows++
	// Each doubling of its rows opens more room, so a busy key is named however late it comes.
	if entry.name == 0 && k.text.len+len(key) <= k.budget+k.budget/16*(bits.Len32(entry.rows)-1) {
		entry.name = k.keep(key)
	}
	if k.entries.len > len(k.slots)/4*3 {
		k.grow()
	}
	return id
}

func (k *keyTable) find(hash [2]uint64) *uint32 {
	mask := uint64(len(k.slots) - 1)
	for i := hash[0]; ; i++ {
		if slot := &k.slots[i&mask]; *slot == 0 || *k.hashes.at(int(*slot - 1)) == hash {
			return slot
		}
	}
}

func (k *keyTable) grow() {
	k.slots = make([]uint32, 2*len(k.slots))
	for id := range k.hashes.len {
		*k.find(*k.hashes.at(id)) = uint32(id + 1)
	}
}

// seal frees what only add needs.
func (k *keyTable) seal() { k.hashes, k.slots = column[[2]uint64]{}, nil }

func (k *keyTable) keep(key string) uint32 {
	for i := range lengthBytes {
		k.text.append(byte(len(key) >> (8 * i)))
	}
	offset := k.text.len
	for i := range len(key) {
		k.text.append(key[i])
	}
	return uint32(offset)
}

func (k *keyTable) name(id int) (name string, kept bool, line int) {
	entry := k.entries.at(id)
	if entry.name == 0 {
		return "", false, int(entry.line)
	}
	offset, length := int(entry.name), 0
	for i := range lengthBytes {
		length |= int(*k.text.at(offset - lengthBytes + i)) << (8 * i)
	}
	text := make([]byte, length)
	for i := range text {
		text[i] = *k.text.at(offset + i)
	}
	return string(text), true, int(entry.line)
}
