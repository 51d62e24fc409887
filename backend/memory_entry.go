package backend

import (
	"hash/maphash"
	"time"
	"unsafe"

	"github.com/weir/weir/internal/engine"
	"github.com/weir/weir/internal/sweep"
)

// A memoryEntry is a budget and its name in 64 bytes: one cache line.
//
// A string's length needs far less than its word, so the name is kept as its
// pointer and a shape, which leaves room for the rank. That is sound because
// both are set once, from one string, which the pointer keeps alive, and Validate
// keeps the length within its bits. The shard's lock guards the Budget.
type memoryEntry struct {
	// text is the key itself, or if grouped the group's length, the group and the key.
	text  *byte
	shape uint32
	rank  sweep.Rank
	engine.Budget
}

// The parts of a shape, whose low bits are the Kind.
const (
	memoryGrouped  = 1 << 3
	memoryLenShift = 4
)

// memoryGroupLen is the prefix that keeps "ab","c" apart from "a","bc".
func memoryGroupLen(c *Charge) [3]byte {
	n := len(c.Group)
	return [3]byte{byte(n), byte(n >> 8), byte(n >> 16)}
}

func memoryShape(c *Charge) uint32 {
	if c.group() == c.Key {
		return uint32(len(c.Key))<<memoryLenShift | uint32(c.kind())
	}
	return uint32(len(memoryGroupLen(c))+len(c.Group)+len(c.Key))<<memoryLenShift | memoryGrouped | uint32(c.kind())
}

// memoryHash returns the hash of the name that c's entry has, without building it.
func memoryHash(seed maphash.Seed, c *Charge) uint64 {
	if c.group() == c.Key {
		return maphash.String(seed, c.Key)
	}
	var h maphash.Hash
	h.SetSeed(seed)
	prefix := memoryGroupLen(c)
	h.Write(prefix[:])
	h.WriteString(c.Group)
	h.WriteString(c.Key)
	return h.Sum64()
}

func newMemoryEntry(c *Charge, b engine.Budget) *memoryEntry {
	name, shape := c.Key, memoryShape(c)
	if shape&memoryGrouped != 0 {
		prefix := memoryGroupLen(c)
		name = string(prefix[:]) + c.Group + c.Key
	}
	return &memoryEntry{text: unsafe.StringData(name), shape: shape, Budget: b}
}

func (e *memoryEntry) name() string { return unsafe.String(e.text, e.shape>>memoryLenShift) }

// is reports whether e is the budget that c names.
func (e *memoryEntry) is(c *Charge) bool {
	if e.shape != memoryShape(c) {
		return false
	}
	name := e.name()
	if e.shape&memoryGrouped == 0 {
		return name == c.Key
	}
	prefix := memoryGroupLen(c)
	group, key := name[len(prefix):][:len(c.Group)], name[len(prefix)+len(c.Group):]
	return key == c.Key && group == c.Group && name[:len(prefix)] == string(prefix[:])
}

// ruleFor returns the Rule for c, whose entry is e or nil.
func (e *memoryEntry) ruleFor(c *Charge) *engine.Rule {
	if e != nil && e.Rule != nil && e.Rule.Limit == c.Limit {
		return e.Rule
	}
	return engine.RuleFor(c.kind(), c.Limit, time.Nanosecond)
}
