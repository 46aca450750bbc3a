package page

// A ring keeps the last limit values.
type ring[T any] struct {
	limit  int
	values []T
	added  int
}

func (r *ring[T]) add(v T) {
	if len(r.values) < r.limit {
		r.values = append(r.values, v)
	} else {
		r.values[r.added%r.limit] = v
	}
	r.added++
}

// all returns a copy of the values, oldest first, and how many have been dropped.
func (r *ring[T]) all() (values []T, dropped int) {
	oldest := 0
	if r.added > r.limit {
		oldest = r.added % r.limit
	}
	values = append(append(make([]T, 0, len(r.values)), r.values[oldest:]...), r.values[:oldest]...)
	return values, r.added - len(values)
}
