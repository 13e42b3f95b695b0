package main

// event is a purchase. Its time is its number, in milliseconds after firstTime.
type event struct{ user, amount int64 }

// The fields have a fixed number of digits, so that writing them takes little from the engine.
const (
	firstUser   = 100_000_000
	leastAmount = 100
	firstTime   = 1_700_000_000_000

	template = `{"user_id":100000000,"amount":100,"ts":1700000000000,"page":"/shop/checkout/confirm","device":"mobile"}` + "\n"

	userEnd   = len(`{"user_id":100000000`)
	amountEnd = userEnd + len(`,"amount":100`)
	timeEnd   = amountEnd + len(`,"ts":1700000000000`)

	mostKeys, mostEvents = 100_000_000, 1_000_000_000
)

const streamColumns = `user_id BIGINT, amount BIGINT, ts TIMESTAMP, page TEXT, device TEXT`

// eventAt returns the event with a number. The first have each key once, so that the state is
// complete from the start. The keys of the rest are random.
func eventAt(number, keys int64) event {
	random := mix(uint64(number))
	key := int64(random >> 32 * uint64(keys) >> 32)
	if number < keys {
		key = number
	}
	return event{user: firstUser + key, amount: leastAmount + int64(random&511)}
}

func mix(x uint64) uint64 {
	const odd = 0x9e3779b97f4a7c15
	x = (x + 1) * odd
	x = (x ^ x>>32) * odd
	return (x ^ x>>29) * odd
}

// appendEvents adds the events in [from, to) as JSON Lines.
func appendEvents(text []byte, from, to, keys int64) []byte {
	for number := from; number < to; number++ {
		e := eventAt(number, keys)
		text = append(text, template...)
		line := text[len(text)-len(template):]
		putDigits(line[userEnd-9:userEnd], uint32(e.user))
		putDigits(line[amountEnd-3:amountEnd], uint32(e.amount))
		putDigits(line[timeEnd-9:timeEnd], uint32(number))
	}
	return text
}

var thousand = func() (digits [1000][3]byte) {
	for i := range digits {
		digits[i] = [3]byte{'0' + byte(i/100), '0' + byte(i/10%10), '0' + byte(i%10)}
	}
	return digits
}()

// putDigits fills a field whose width is a multiple of three.
func putDigits(field []byte, x uint32) {
	for at := len(field) - 3; at >= 0; at, x = at-3, x/1000 {
		*(*[3]byte)(field[at:]) = thousand[x%1000]
	}
}

// digest sums up a user's totals. It is linear in them, so the digests of all changes to a view
// add up to those of the events that it has had.
func digest(user, events, amount int64) uint64 {
	return mix(uint64(user)) * uint64(events<<32+amount)
}
