package reset

import "sync"

// maxTries is how often a reset puts one object back. What a controller writes after that stays.
const maxTries = 5

// tries counts a reset's writes to each object, by the object's key in etcd.
type tries struct {
	mutex  sync.Mutex
	counts map[string]int
	// contested names the objects that the last round has left to their controllers.
	contested []string
}

func newTries() *tries { return &tries{counts: map[string]int{}} }

func (t *tries) count(key string) int {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	return t.counts[key]
}

func (t *tries) add(key string) {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	t.counts[key]++
}

// giveUp reports whether an object that differs from the checkpoint has had all its tries, and then notes it as contested.
func (t *tries) giveUp(key string) bool {
	t.mutex.Lock()
	defer t.mutex.Unlock()
	if t.counts[key] < maxTries {
		return false
	}
	t.contested = append(t.contested, describe(key))
	return true
}
