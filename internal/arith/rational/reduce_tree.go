package rational

// ReduceTree combines items in a balanced binary tree, so that both operands of combine have similar bit lengths.
// It returns empty if there are no items.
func ReduceTree[T any](items []T, empty T, combine func(x, y T) T) T {
	switch n := len(items); n {
	case 0:
		return empty
	case 1:
		return items[0]
	default:
		return combine(ReduceTree(items[:n/2], empty, combine), ReduceTree(items[n/2:], empty, combine))
	}
}
