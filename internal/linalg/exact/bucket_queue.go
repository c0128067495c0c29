package exact

// A bucketQueue is a priority queue of the items 0..n-1 with keys 0..2n, as one linked list per key. Links hold an item plus
// one, so that 0 ends a list.
type bucketQueue struct {
	head   []int32
	items  []bucketItem
	minKey int32
}

type bucketItem struct{ key, next, previous int32 }

func newBucketQueue(n int) bucketQueue {
	return bucketQueue{head: make([]int32, 2*n+1), items: make([]bucketItem, n)}
}

func (b *bucketQueue) insert(i, key int32) {
	next := b.head[key]
	b.items[i], b.head[key], b.minKey = bucketItem{key, next, 0}, i+1, min(b.minKey, key)
	if next != 0 {
		b.items[next-1].previous = i + 1
	}
}

func (b *bucketQueue) remove(i int32) {
	item := b.items[i]
	if item.previous == 0 {
		b.head[item.key] = item.next
	} else {
		b.items[item.previous-1].next = item.next
	}
	if item.next != 0 {
		b.items[item.next-1].previous = item.previous
	}
}

func (b *bucketQueue) updateKey(i, key int32) {
	if key != b.items[i].key {
		b.remove(i)
		b.insert(i, key)
	}
}

// peekMin returns an item with the minimum key. The queue must not be empty.
func (b *bucketQueue) peekMin() int32 {
	for b.head[b.minKey] == 0 {
		b.minKey++
	}
	return b.head[b.minKey] - 1
}
