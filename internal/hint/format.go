package hint

import (
	"regexp"
	"strconv"
	"strings"
	"time"
)

// Email is the one address that is ever offered. Its domain is reserved for documentation.
const Email = "user@example.com"

// moments lie far apart, since a wide span is often the slow one. The first suits a period's start, and the last its end.
var moments = []time.Time{
	time.Date(2000, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2024, 1, 1, 0, 0, 0, 0, time.UTC), time.Date(2035, 12, 31, 0, 0, 0, 0, time.UTC),
}

func dates(layout string) (values []string) {
	for _, moment := range moments {
		values = append(values, moment.Format(layout))
	}
	return values
}

func unixTimes(perSecond int64) (values []string) {
	for _, moment := range moments {
		values = append(values, strconv.FormatInt(moment.Unix()*perSecond, 10))
	}
	return values
}

// The ways to spell a date's layout: for people and Java, for strftime, for PHP, and for Go.
var (
	spelledLayout = regexp.MustCompile(`(?i)\b(yyyy[-/.]?mm(?:[-/.]?dd)?|(?:dd[-/.]mm|mm[-/.]dd|mm)[-/.]yyyy)` +
		`(?:('T'|[T ])hh:(?:mm|mi)(\[?:ss)?(\.s+)?(\S*[ZX]'?\]?)?)?`)
	percentLayout = regexp.MustCompile(`%[Ymd](?:[-/.]?%[Ymd]){1,2}(?:[T ]%H:%M(?::%S)?(?:Z|%z)?)?`)
	phpLayout     = regexp.MustCompile(`\b[Ymd](?:[-/.][Ymd]){2}(?: H:i(?::s)?)?\b`)
	goLayout      = regexp.MustCompile(`\bas "(2006[^"]*|[^"]*2006)"`)

	spelledDay = strings.NewReplacer("yyyy", "2006", "mm", "01", "dd", "02")
	letters    = strings.NewReplacer("%", "", "Y", "2006", "m", "01", "d", "02", "H", "15", "M", "04", "i", "04", "S", "05", "s", "05", "z", "Z0700")
)

// spelledDates returns dates in the layout that a text spells out.
func spelledDates(text string) []string {
	if groups := goLayout.FindStringSubmatch(text); groups != nil {
		return dates(groups[1])
	}
	for _, pattern := range []*regexp.Regexp{percentLayout, phpLayout} {
		if layout := pattern.FindString(text); layout != "" {
			return dates(letters.Replace(layout))
		}
	}
	groups := spelledLayout.FindStringSubmatch(text)
	if groups == nil {
		return nil
	}
	layout := spelledDay.Replace(strings.ToLower(groups[1]))
	for i, part := range []string{strings.ToUpper(strings.Trim(groups[2], "'")) + "15:04", ":05", ".000", "Z"} {
		if groups[2+i] != "" {
			layout += part
		}
	}
	return dates(layout)
}

// mustBe starts a demand for a type.
const mustBe = `(?:valid|be an?|be of type|not an?|expected(?: an?| type)?|required type|to type|format:?|parse as an?)[ '"]+(?:[\w.]+\.)?`

// formats has samples for the names of formats and types. The first that matches counts.
var formats = []struct {
	name    *regexp.Regexp
	samples []string
}{
	{regexp.MustCompile(`(?i)(?:unix|epoch).{0,30}milli|milli.{0,30}(?:unix|epoch)`), unixTimes(1000)},
	{regexp.MustCompile(`(?i)unix (?:time|epoch|seconds)|since (?:the )?(?:unix )?epoch|epoch (?:time|seconds)`), unixTimes(1)},
	{regexp.MustCompile(`\bLocalDateTime\b`), dates("2006-01-02T15:04:05")},
	{regexp.MustCompile(`\bLocalDate\b|\bDateOnly\b`), dates(time.DateOnly)},
	{regexp.MustCompile(`(?i)ISO[ -]?8601 duration`), []string{"PT1M", "PT1H", "P30D"}},
	{regexp.MustCompile(`(?i)` + mustBe + `duration`), []string{"60s", "3600s", "2592000s"}},
	{
		// Many apps say "date" and want a time too, and the other way round.
		regexp.MustCompile(`(?i)ISO[ -]?(?:8601|date)|RFC[ -]?3339|` + mustBe + `(?:(?:offset|zoned)?date(?:-?time)?|timestamp|instant)\b`),
		append(dates(time.DateOnly), dates(time.RFC3339)...),
	},
	{regexp.MustCompile(`(?i)` + mustBe + `[ug]uid`), []string{"00000000-0000-4000-8000-000000000001"}},
	{regexp.MustCompile(`(?i)` + mustBe + `e-?mail`), []string{Email}},
	{regexp.MustCompile(`(?i)ParseBool|` + mustBe + `bool(?:ean)?\b`), []string{"true", "false"}},
	{regexp.MustCompile(`(?i)strconv\.(?:Atoi|Parse)|be numeric|` + mustBe + `(?:positive )?(?:int(?:eger)?|long|number|numeric|decimal|float)\b`), []string{"1", "10", "100", "1000"}},
}

// namedFormat returns samples of the format or the type that a text names.
func namedFormat(text string) []string {
	for _, format := range formats {
		if format.name.MatchString(text) {
			return format.samples
		}
	}
	return nil
}
