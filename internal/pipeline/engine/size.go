package engine

// Size returns about how many bytes of the log the stream holds. It is zero only
// if the stream holds nothing, and can be dropped.
func (s *Stream) Size() int { return s.scanner.Size() + s.assembler.Size() + s.linker.joiner.Size() }

// Wants reports whether a line that has text in it could matter. It is for a
// caller to whom spelling out the whole line is dear.
func (p *Parser) Wants(text []byte) bool { return p.scanner.Wants(text) }
