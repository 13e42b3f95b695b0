package value

import (
	"math/rand/v2"
	"testing"
	"time"
)

func TestCalendarAgreesWithPackageTime(t *testing.T) {
	check := func(date int64) {
		want := time.UnixMicro(date * Day).UTC()
		year, month, day := Civil(date)
		isoYear, week := ISOWeek(date)
		wantISOYear, wantWeek := want.ISOWeek()
		if year != want.Year() || month != int(want.Month()) || day != want.Day() || FromCivil(year, month, day) != date ||
			Weekday(date) != int(want.Weekday()) || isoYear != wantISOYear || week != wantWeek ||
			DaysInMonth(year, month) != time.Date(year, want.Month()+1, 0, 0, 0, 0, 0, time.UTC).Day() {
			t.Fatalf("%v: got %d-%d-%d, day %d of week %d of %d", want, year, month, day, Weekday(date), week, isoYear)
		}
	}
	for date := range int64(daysPerEra) {
		check(date - daysPerEra/2)
	}
	for date := MinDate; date <= MaxDate; date += 997 {
		check(date)
	}
}

func TestZoneAgreesWithPackageTime(t *testing.T) {
	r := rand.New(rand.NewPCG(1, 2))
	for _, name := range []string{"America/New_York", "Europe/Dublin", "Australia/Lord_Howe", "Africa/Casablanca", "UTC+3"} {
		zone := zoneNamed(t, name)
		for utc := FromCivil(1960, 1, 1) * Day; utc < FromCivil(2050, 1, 1)*Day; utc += r.Int64N(2*Day) - Day/2 {
			_, offset := time.UnixMicro(utc).In(zone.location).Zone()
			local := zone.ToLocal(utc)
			// Of two instants with one local time, ToUTC gives the later.
			if back := zone.ToUTC(local); local != utc+int64(offset)*Second || back < utc || zone.ToLocal(back) != local {
				t.Fatalf("%s: %d is %d locally, and that is %d", name, utc, local, back)
			}
		}
	}
}

func TestZoneLoadsAgainByItsName(t *testing.T) {
	zones := []*time.Location{FixedZone(-5*3600 - 1800), FixedZone(0)}
	for _, name := range []string{"utc", "pst", "europe/isle_of_man", "utc-2", "+05:30"} {
		zones = append(zones, zoneNamed(t, name).location)
	}
	for _, location := range zones {
		if got, want := zoneNamed(t, location.String()).Offset(0), NewZone(location).Offset(0); got != want {
			t.Errorf("%s: got offset %d, want %d", location, got, want)
		}
	}
	for _, name := range []string{"", "local", "Europe//Berlin", "Mars/Olympus", "UTC+24"} {
		if _, err := LoadZone(name); err == nil {
			t.Errorf("%q is a zone", name)
		}
	}
}
