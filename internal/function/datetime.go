package function

import "github.com/streamsql/streamsql/sql/value"

var timeArithmetic = []definition{
	define("+", "A later date or time, or a longer interval. Months and days keep the time of day in the time zone.",
		on("date, int -> date", dyadic(addDays)),
		on("int, date -> date", dyadic(addDays)),
		on("date, time -> timestamp", dyadic(dateAtTime)),
		on("time, date -> timestamp", swapped(dyadic(dateAtTime))),
		bound("date, interval -> timestamp", bindShift(1)),
		bound("interval, date -> timestamp", bindShift(1)),
		bound("timestamp, interval -> timestamp", bindShift(1)),
		bound("interval, timestamp -> timestamp", bindShift(1)),
		bound("timestamptz, interval -> timestamptz", bindShift(1)),
		bound("interval, timestamptz -> timestamptz", bindShift(1)),
		on("time, interval -> time", shiftTime(1)),
		on("interval, time -> time", swapped(shiftTime(1))),
		on("interval, interval -> interval", dyadic(addIntervals))),
	define("-", "An earlier date or time, or a shorter interval.",
		on("date, int -> date", dyadic(func(date, days int64) (int64, error) { return addDays(date, -days) })),
		bound("date, interval -> timestamp", bindShift(-1)),
		bound("timestamp, interval -> timestamp", bindShift(-1)),
		bound("timestamptz, interval -> timestamptz", bindShift(-1)),
		on("time, interval -> time", shiftTime(-1)),
		on("interval, interval -> interval", dyadic(subtractIntervals)),
		on("interval -> interval", unary(negateInterval))),
	define("-", "The time between two, in days of 24 hours.",
		on("date, date -> int", subtractIntegers),
		on("time, time -> interval", dyadic(func(x, y int64) (value.Interval, error) { return value.Interval{Micros: x - y}, nil })),
		on("timestamp, timestamp -> interval", dyadic(subtractTimestamps)),
		on("timestamptz, timestamptz -> interval", dyadic(subtractTimestamps))),
	define("*", "A multiple of an interval.",
		on("interval, double -> interval", dyadic(multiplyInterval)),
		on("double, interval -> interval", swapped(dyadic(multiplyInterval)))),
	define("/", "A fraction of an interval.", on("interval, double -> interval", dyadic(divideInterval))),
	define("age", "The time since the second argument, or from the only one to the last midnight, in years, months and days.",
		bound("timestamp, timestamp -> interval", zoned(ageBetween)),
		bound("timestamptz, timestamptz -> interval", zoned(ageBetween)),
		bound("timestamp -> interval", zoned(ageToday)).volatile(),
		bound("timestamptz -> interval", zoned(ageToday)).volatile()),
	define("justify_hours", "Turns each 24 hours into a day.", on("interval -> interval", unary(justifyHours))),
	define("justify_days", "Turns each 30 days into a month.", on("interval -> interval", unary(justifyDays))),
	define("justify_interval", "Does both, and gives all parts one sign.", on("interval -> interval", unary(justifyInterval))),
	define("overlaps", "`(start, end) OVERLAPS (start, end)`: whether two periods share an instant. An end is left out of its period, "+
		"and may be given as a length.", overlapping("time", "timestamp", "timestamptz")...),
	define("timezone", "`x AT TIME ZONE zone`: what the zone's clocks show at an instant, or the instant at which they show a time.",
		bound("text, timestamptz -> timestamp", bindAtTimeZone),
		bound("text, timestamp -> timestamptz", bindAtTimeZone),
		on("interval, timestamptz -> timestamp", atOffset(1)),
		on("interval, timestamp -> timestamptz", atOffset(-1))),
}

func addDays(date, days int64) (int64, error) { return checkDate(date + days) }

func dateAtTime(date, clock int64) (int64, error) { return checkTimestamp(date*value.Day + clock) }

// shiftTime moves a time of day around the clock.
func shiftTime(sign int64) Kernel {
	return dyadic(func(clock int64, iv value.Interval) (int64, error) {
		return floorMod(clock+sign*(iv.Micros%value.Day), value.Day), nil
	})
}
