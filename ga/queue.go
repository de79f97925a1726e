package ga

import "cmp"

// turn is an endpoint in the sweep's queue, with the progress that it had when last looked at.
type turn struct {
	space    *space
	progress float64
}

// queue is a heap of turns, least progress first. It keeps its length.
type queue []turn

func (q queue) Len() int      { return len(q) }
func (q queue) Swap(i, j int) { q[i], q[j] = q[j], q[i] }
func (queue) Push(any)        { panic("ga: the queue keeps its length") }
func (queue) Pop() any        { panic("ga: the queue keeps its length") }

func (q queue) Less(i, j int) bool {
	return cmp.Or(cmp.Compare(q[i].progress, q[j].progress), cmp.Compare(q[i].space.index, q[j].space.index)) < 0
}
