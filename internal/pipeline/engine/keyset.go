package engine

import (
	"encoding/binary"
	"math/rand/v2"
	"os"
	"slices"
	"time"
)

const (
	generationKeys = 100_000
	// With this many slots a table gets three quarters full. A search then tries several
	// neighbouring slots, which costs less than a table that outgrows the processor's cache.
	slotBits  = 17
	slotBytes = 8
	// maxProbes bounds the generations on disk that are searched for one key. Only a log
	// in no order at all has more of them for one time, and it would take quadratic time.
	maxProbes = 32
)

// A keySet remembers keys, each with the time of its line. The last 100,000 or more are
// in memory. If it spills, the older ones go to a temporary file, which is read only for a
// time that they cover: never while the logs are in order. Otherwise they are forgotten.
type keySet struct {
	spills            bool
	current, previous generation

	file     *os.File
	onDisk   []spilled
	diskSpan seconds // covers them all
	// err says why keys were forgotten although the set spills.
	err error
}

// A generation is a hash table with linear probing, in which 0 is a free slot. A map
// would take more memory and several times as long, and could not be searched on disk.
type generation struct {
	slots []byte
	keys  int
	span  seconds
}

type spilled struct {
	span   seconds
	offset int64
	filter bloomFilter // nil unless the generation is likely to be searched
}

// A bloomFilter rules out 49 of 50 keys that a generation lacks, in an eighth of its memory.
type bloomFilter []uint64

func newBloomFilter(g generation) bloomFilter {
	f := make(bloomFilter, 1<<slotBits/8)
	for slot := range slices.Chunk(g.slots, slotBytes) {
		word, bits := f.bitsOf(binary.LittleEndian.Uint64(slot))
		*word |= bits
	}
	return f
}

func (f bloomFilter) bitsOf(key uint64) (word *uint64, bits uint64) {
	hash := hashOf(key)
	return &f[hash>>(64-slotBits)/8], 1<<(hash>>40%64) | 1<<(hash>>34%64) | 1<<(hash>>28%64)
}

func (f bloomFilter) rulesOut(key uint64) bool {
	if f == nil {
		return false
	}
	word, bits := f.bitsOf(key)
	return *word&bits != bits
}

// seconds is a range of times since 1970. The zero value is empty.
type seconds struct{ from, to int64 }

func secondOf(at time.Time) seconds { return seconds{at.Unix(), at.Unix()} }

func (s seconds) meets(other seconds) bool { return s.from <= other.to && other.from <= s.to }

func (s seconds) union(other seconds) seconds {
	if s == (seconds{}) {
		return other
	}
	return seconds{min(s.from, other.from), max(s.to, other.to)}
}

// hashFactor keeps a log from choosing keys that crowd together.
var hashFactor = rand.Uint64() | 1

func hashOf(key uint64) uint64 { return (key ^ key>>32) * hashFactor }

func firstSlot(key uint64) int { return int(hashOf(key) >> (64 - slotBits)) }

// slot returns where key is, or else where it would go.
func (g *generation) slot(key uint64) (slot []byte, found bool) {
	for i := firstSlot(key); ; i = (i + 1) % (1 << slotBits) {
		slot = g.slots[i*slotBytes:][:slotBytes]
		if held := binary.LittleEndian.Uint64(slot); held == key || held == 0 {
			return slot, held == key
		}
	}
}

func (g *generation) has(key uint64) (found bool) {
	if g.keys > 0 {
		_, found = g.slot(key)
	}
	return found
}

// has reports whether the key was added. Of the older keys, it looks only at those of that time.
func (s *keySet) has(key uint64, during seconds) bool {
	key = max(key, 1)
	return s.current.has(key) || s.hasOlder(key, during)
}

func (s *keySet) hasOlder(key uint64, during seconds) bool {
	if s.previous.span.meets(during) && s.previous.has(key) {
		return true
	}
	if !s.diskSpan.meets(during) {
		return false
	}
	probes := 0
	for _, g := range slices.Backward(s.onDisk) {
		if !g.span.meets(during) {
			continue
		}
		if !g.filter.rulesOut(key) && s.isOnDisk(key, g) {
			return true
		}
		probes++
		if probes == maxProbes {
			break
		}
	}
	return false
}

func (s *keySet) isOnDisk(key uint64, g spilled) bool {
	const slotsPerRead = 32 // most searches end within so many
	var buffer [slotsPerRead * slotBytes]byte
	for i := firstSlot(key); ; i = (i + slotsPerRead - i%slotsPerRead) % (1 << slotBits) {
		slots := buffer[i%slotsPerRead*slotBytes:]
		if _, err := s.file.ReadAt(slots, g.offset+int64(i*slotBytes)); err != nil {
			s.err = err
			return false
		}
		for slot := range slices.Chunk(slots, slotBytes) {
			if held := binary.LittleEndian.Uint64(slot); held == key || held == 0 {
				return held == key
			}
		}
	}
}

// add reports whether key is new.
func (s *keySet) add(key uint64, at seconds) bool {
	key = max(key, 1)
	if s.current.slots == nil || s.current.keys == generationKeys {
		s.nextGeneration()
	}
	slot, found := s.current.slot(key)
	if found || s.hasOlder(key, at) {
		return false
	}
	binary.LittleEndian.PutUint64(slot, key)
	s.current.keys++
	s.current.span = s.current.span.union(at)
	return true
}

func (s *keySet) nextGeneration() {
	oldest := s.previous
	if s.spills && oldest.keys > 0 && s.err == nil {
		s.err = s.spill(oldest)
	}
	if oldest.slots == nil {
		oldest.slots = make([]byte, slotBytes<<slotBits)
	}
	clear(oldest.slots)
	s.current, s.previous = generation{slots: oldest.slots}, s.current
}

func (s *keySet) spill(g generation) (err error) {
	if s.file == nil {
		s.file, err = os.CreateTemp("", "klog2otel-")
		if err != nil {
			return err
		}
		_ = os.Remove(s.file.Name()) // Unix allows it now, so that not even a killed program leaves it behind
	}
	offset := int64(len(s.onDisk) * len(g.slots))
	if _, err := s.file.WriteAt(g.slots, offset); err != nil {
		return err
	}
	written := spilled{span: g.span, offset: offset}
	// If the newest keys are of the same time, the next ones will be too, and each would cost a read.
	if g.span.union(s.current.span) == g.span {
		written.filter = newBloomFilter(g)
	}
	if len(s.onDisk) >= maxProbes {
		s.onDisk[len(s.onDisk)-maxProbes].filter = nil // which bounds their memory
	}
	s.onDisk, s.diskSpan = append(s.onDisk, written), s.diskSpan.union(g.span)
	return nil
}

// removeFile forgets the keys on disk.
func (s *keySet) removeFile() {
	if s.file != nil {
		_ = s.file.Close()
		_ = os.Remove(s.file.Name())
		s.file, s.onDisk = nil, nil
	}
}
