package state

// pages is memory that grows without moving. An address is a page's number above an offset.
type pages struct {
	all [][]byte
	// free is what is left of the last page.
	free []byte
	// held is the size of all pages, and used that of all but free.
	held, used int
	// expected is how much is known to be coming.
	expected int
}

const (
	offsetBits  = 40
	largestPage = 2 * hugeFrom
)

func (p *pages) room(size int) (room []byte, address int64) {
	if size > len(p.free) || p.all == nil {
		p.used = p.held
		p.free = Allocate[byte](max(size, min(largestPage, max(p.expected-p.held, p.held/4))))
		p.all, p.held = append(p.all, p.free), p.held+len(p.free)
	}
	last := len(p.all) - 1
	room, address = p.free[:size:size], int64(last)<<offsetBits|int64(len(p.all[last])-len(p.free))
	p.free, p.used = p.free[size:], p.used+size
	return room, address
}

// add copies a string in, and returns its address.
func (p *pages) add(s []byte) int64 {
	room, address := p.room(len(s))
	copy(room, s)
	return address
}

func (p *pages) at(item Item) []byte {
	return p.all[item.Address>>offsetBits][item.Address&(1<<offsetBits-1):][:item.Length]
}

// share returns pages that have the strings of some items whatever becomes of p, and may change
// their addresses. A page of which they are a small part is not worth keeping alive, so those
// strings are copied.
func (p *pages) share(items []Item) *pages {
	needed := make([]int, len(p.all))
	for _, item := range items {
		needed[item.Address>>offsetBits] += int(item.Length)
	}
	shared := &pages{all: make([][]byte, len(p.all))}
	for i, page := range p.all {
		if 4*needed[i] >= len(page) {
			shared.all[i] = page
		} else {
			shared.expected += needed[i]
		}
	}
	for i, item := range items {
		if shared.all[item.Address>>offsetBits] == nil {
			items[i].Address = shared.add(p.at(item))
		}
	}
	return shared
}
