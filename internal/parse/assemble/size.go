package assemble

// Size returns about how many bytes are held, and zero only if no block is open.
func (a *Assembler) Size() int { return a.openBytes + len(a.open) }
