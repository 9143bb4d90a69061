package join

// Size returns how many bytes of the log the held blocks and notes came from.
func (j *Joiner) Size() int {
	size := j.heldBytes
	for _, l := range j.lanes {
		for _, n := range l.notes {
			size += len(n.remark.Text)
		}
	}
	return size
}
