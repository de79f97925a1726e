package harm

import (
	"strings"
	"unicode"
)

// class says how much else a verb needs before it counts as a command.
type class uint8

const (
	noVerb class = iota
	// state verbs count only straight after a record: /messages/7/read, but not /read.php?id=7.
	state
	// thing verbs more often name a kind of record: /rooms/7/book, but not /book/7.
	thing
	// place verbs also name a listing, and need a record: /posts/7/trash, but not /trash.
	place
	// form verbs also name the page with the form, and need an argument: /cart/add?id=7, but not /users/add.
	form
	// noun verbs also name a thing, and count at the end of a path: /jobs/run, but not /run/7/logs.
	noun
	// command verbs count wherever they stand alone, but not in a compound such as drop-down.
	command
	// destructive verbs count in any phrase, and when they are run together with any other word.
	destructive
)

var verbs = classify(map[class]string{
	state: `read unread seen done favorite favourite bookmark up down`,
	thing: `book release process claim scan build charge ship share friend`,
	place: `trash archive spam checkout`,
	form: `add create insert update save set change submit register import copy clone duplicate move rename assign
		invite upload switch make modify generate`,
	noun: `start stop end run sync pay buy sell watch star block pin flag transfer backup upgrade seed trigger
		deploy join complete pause resume notify optimize`,
	command: `del rm drop close refund ban lock mark send like vote follow leave exit quit empty refresh accept decline deny
		confirm verify publish execute exec install migrate merge retry rotate void hide mute kick promote demote grant
		resolve redeem withdraw expire invalidate abort clean cleanup cron rebuild recalculate undo kill wipe flush
		clear enable subscribe dismiss ack acknowledge snooze increment decrement bump halt nuke rem
		fulfill fulfil escalate evict drain vacuum renew sudo`,
	destructive: `delete remove destroy erase purge truncate reset cancel revoke discard expunge prune terminate suspend
		logout logoff signout signoff disconnect deactivate activate disable shutdown restart reboot approve reject
		restore revert rollback reopen regenerate reindex resend rerun requeue toggle impersonate anonymize upvote
		downvote addto optout unsubscribe uninstall unregister deregister unlink detach
		löschen loeschen entfernen abmelden supprimer effacer déconnexion deconnexion eliminar borrar excluir apagar
		cancelar elimina verwijderen verwijder uitloggen usuń usun wyloguj удалить выйти 删除 注销 削除 삭제`,
})

// emphatic verbs are destructive as whole words, but too short to be looked for inside other words: skill, nuclear.
var emphatic = newSet(`del rm kill wipe flush clear nuke`)

func classify(lists map[class]string) map[string]class {
	classes := map[string]class{}
	for c, list := range lists {
		for word := range strings.FieldsSeq(list) {
			classes[word] = c
		}
	}
	return classes
}

var (
	// objects are what a command commonly acts on. They tell close-account from close-date.
	objects = newSet(`all my me as now old everything user account member admin role profile item product post comment
		order cart basket invoice payment subscription ticket issue project thread topic article file folder photo image
		record row entry message msg mail email sms newsletter notification reminder invite table data db database cache
		queue session password job task migration backup feed server service read unread trash spam lang language
		locale theme`)
	readingVerbs = newSet(`get list show view find search fetch retrieve return check count preview download is can has`)
	// reports make a noun of the verb before them: run-history.
	reports = newSet(`history log list count info stat summary detail report option reason type status date time`)
	// manuals are pages that only explain: /reset-password-help, /faq/delete-account.
	manuals = newSet(`help faq guide tutorial instruction policy term manual doc documentation`)
	// proseWords tell the title of an article from a command.
	proseWords  = newSet(`how why what when a an the your you is are`)
	idWords     = newSet(`id ids uuid guid pk sku slug uid pid`)
	inflections = []string{"s", "d", "ed", "led", "ted", "ing", "ling", "ting", "r", "er", "ers", "able", "table", "lation", "lations", "ion", "ions", "ive"}
)

type set map[string]bool

func newSet(list string) set {
	s := set{}
	for word := range strings.FieldsSeq(list) {
		s[word] = true
	}
	return s
}

// hasSingular reports whether the set has a word, or the word without a final s.
func (s set) hasSingular(word string) bool {
	return s[word] || s[strings.TrimSuffix(word, "s")] || strings.HasSuffix(word, "ies") && s[word[:len(word)-3]+"y"]
}

func last(words []string) string {
	if len(words) == 0 {
		return ""
	}
	return words[len(words)-1]
}

// split returns the lower-case words of text in any style: deleteUser, delete_user, user.delete, DELETE-USER.
// Digits separate words, and are dropped.
func split(text string) (words []string) {
	start, before := -1, ' '
	for i, r := range text + " " {
		isHump := unicode.IsUpper(r) && unicode.IsLower(before)
		if start >= 0 && (isHump || !unicode.IsLetter(r)) {
			words, start = append(words, strings.ToLower(text[start:i])), -1
		}
		if start < 0 && unicode.IsLetter(r) {
			start = i
		}
		before = r
	}
	return words
}

// phrase returns the words of text with each verb as a word of its own: log-out is joined, and deleteuser is parted.
func phrase(text string) (words []string) {
	all := split(text)
	for i := 0; i < len(all); i++ {
		if i+1 < len(all) && verbs[all[i]+all[i+1]] == destructive {
			words = append(words, all[i]+all[i+1])
			i++
		} else {
			words = append(words, part(all[i])...)
		}
	}
	return words
}

// classOf returns the class of a word. Undoing anything is a command: unlock, unpublish, untrash.
func classOf(word string) class {
	if emphatic[word] {
		return destructive
	}
	if c := verbs[word]; c != noVerb {
		return c
	}
	if rest, ok := strings.CutPrefix(word, "un"); ok && verbs[rest] > state {
		return destructive
	}
	return noVerb
}

// longestWord bounds the work on text that is no word at all. No verb and object together are longer.
const longestWord = 40

// part cuts a word that is a verb run together with something else, and returns any other word whole.
func part(word string) []string {
	if classOf(word) != noVerb || len(word) > longestWord {
		return []string{word}
	}
	for i := 2; i <= len(word)-2; i++ {
		head, tail := word[:i], word[i:]
		switch {
		case verbs[head] == destructive && !isInflected(tail), verbs[tail] == destructive:
			return []string{head, tail}
		case classOf(head) > state && leadingObject(tail) != "":
			return []string{head, leadingObject(tail)}
		case classOf(tail) > state && objects.hasSingular(head) && len(head) > 2:
			return []string{head, tail}
		}
	}
	return []string{word}
}

// isInflected reports whether what follows a verb makes another word of it: deleted, deletedusers, cancellation.
func isInflected(tail string) bool {
	if objects.hasSingular(tail) {
		return false
	}
	for _, ending := range inflections {
		if rest, ok := strings.CutPrefix(tail, ending); ok && (rest == "" || objects.hasSingular(rest)) {
			return true
		}
	}
	return false
}

// leadingObject returns the first of one or two objects that make up the text, as in allread, or "".
func leadingObject(text string) string {
	if objects.hasSingular(text) && (len(text) > 2 || text == "db") {
		return text
	}
	for i := 2; i < len(text)-2; i++ {
		if objects[text[:i]] && objects.hasSingular(text[i:]) {
			return text[:i]
		}
	}
	return ""
}
