package harm_test

import (
	"net/url"
	"strings"
	"testing"

	"github.com/PuerkitoBio/goquery"

	"github.com/gaprof/gaprof/internal/harm"
)

func request(t *testing.T, address string) harm.Request {
	t.Helper()
	u, err := url.Parse(address)
	if err != nil {
		t.Fatal(err)
	}
	r := harm.Request{Path: strings.Split(strings.TrimPrefix(u.Path, "/"), "/")}
	for name, values := range u.Query() {
		r.Parameters = append(r.Parameters, harm.Parameter{Name: name, Value: values[0]})
	}
	return r
}

func TestAddresses(t *testing.T) {
	var cache harm.Cache
	for want, addresses := range map[harm.Sign]string{
		harm.PathWord: `/logout /Log-Out /users/sign_out /dologout.php /deleteuser.php?id=7 /userdelete.aspx /DeleteUser /deluser.cgi
			/api/user.delete /admin/delete-all-old-orders /admin/bulk_delete_old_orders /admin/drop?table=users /droptable /orders/7/refund
			/users/7/erase /account/close /closeaccount /account-close /posts/7/trash /trash?id=7 /trash/7 /posts/7/archive.json
			/cart/add?id=7 /cart/add/7 /cart/addtocart /settings/set?theme=dark /update-status?id=7 /markallread /notifications/mark_all_as_read
			/messages/7/read /posts/7/unpublish /users/ann/unfollow /follow/ann /jobs/run /feeds/7/refresh /cache/clear /clear-history
			/operations/7:cancel /deletedomain /delete-policy?id=7 /docs/delete /admin/emptytrash /wp-cron.php?id=1 /beitrag/7/löschen
			/archive/7/05 /delete-the-old-orders /admin/send-newsletter /admin/run-cron /admin/cleardb /theme/set/dark /rooms/7/book /inbox/read-all
			 /session/end /items/3f2b8a10-9c1d-4e55-8a77-0b1c2d3e4f50/star`,
		harm.ParameterWord: `/post.php?post=7&action=trash /index.php?mode=delete&id=7 /shop.php?route=account/logout /?q=node/7/delete
			/?add-to-cart=7 /cart?remove_item=ab /a?delete /a?deleteUser=7 /a?user_delete=7 /a?trash=7 /a?ban=ann /a?do=addComment
			/index.php?page=logout /w?title=Special:UserLogout /a?mode=trash&id=7 /a?submit=Delete+user /a?action2=spam /a?mark_read=1
			/a?task=user.block /a?trash=8 /a?hide=7 /db?query=DROP+TABLE+a /a?state=delete&id=7 /a?delete_order=7 /a?clear_history=1`,
		harm.UnsafeMethod: `/posts/7?_method=DELETE /a?method=put`,
		harm.Nonce:        `/a?_wpnonce=1f /a?sesskey=x /a?authenticity_token=x /a?csrfToken=x /a?__RequestVerificationToken=x`,
		harm.FetchesURL: `/preview?url=https://a.test/ /preview?url= /img?src=HTTP://a.test/a.png /a?u=https%253A%252F%252Fa.test /a?feed_url=a.test/rss
			/proxy/https://a.test/x /proxy/aHR0cHM6Ly9hLnRlc3Q= /ping?host=192.0.2.1 /a?imageUrl=//a.test/x`,
		harm.None: `/ /posts?status=deleted /posts?post_status=trash&author=7 /trash /trash?page=2 /admin/posts/trash /deleted-items /deletedusers
			/reset-password-help /refund-policy /help/delete-account /archive /archive/2024/05 /posts?sort=delete&order=desc /search?q=delete
			/search?q=remove+all /search?q=https://a.test /blog/how-to-delete-your-account /blog/remove-duplicates-from-a-list-in-go
			/issues/12-remove-the-old-api /delivery /presets /skills /banners/7 /dropdown /drop-down /backdrop /clearance /closest /refunds/7
			/cancellations /issues?set_filter=1&f[]=status_id&op[status_id]=o /a?clear_filters=1 /a?start=20&end=40 /a?close_date=2024-01-01
			/a?include_deleted=1 /a?can_delete=true /a?run_id=7 /run/7/logs /jobs/7/run-history /users/add /users/add?next=/home /posts/7/edit
			/post.php?post=7&action=edit /product/read.php?id=7 /a?action=read /a?action=getUpdateInfo /login?next=https://a.test/logout
			/a?back_url=/posts/7/delete /a?url=/docs/intro /a?src=logo.png /a?token=x /a?oauth_nonce=x /start /checkout /unread /api/2/archive
			/posts/7/can-delete /settings /address /updates /a?view=archive&id=7 /a?trash=1 /store/inventory /a?accept=json /a?submit=Search
			/v/dQw4RmgX9cQ /book/7 /orders?status=cancel /import/status /a?cursor=eyJ1del7Zp3Q`,
	} {
		for address := range strings.FieldsSeq(addresses) {
			if got := harm.Judge(request(t, address)); got.Sign != want || got.Harmful() != (got.Reason() != "") {
				t.Errorf("%s: got sign %d (%s), want %d", address, got.Sign, got.Reason(), want)
			}
			if got := cache.Judge(request(t, address)); got.Sign != want {
				t.Errorf("%s: the cache gave sign %d, want %d", address, got.Sign, want)
			}
		}
	}
}

func TestControls(t *testing.T) {
	for markup, want := range map[string]harm.Sign{
		`<a href="/p/7" data-method="delete">x</a>`:                                     harm.ScriptedMethod,
		`<a href="/p/7" data-turbo-method="POST">x</a>`:                                 harm.ScriptedMethod,
		`<a href="/p/7" hx-delete="/p/7">x</a>`:                                         harm.ScriptedMethod,
		`<a href="/p/7" data-method="get">x</a>`:                                        harm.None,
		`<a href="/p/7" data-confirm="Sure?">x</a>`:                                     harm.Confirmation,
		`<a href="/p/7" onclick="return confirm('Sure?')">x</a>`:                        harm.Confirmation,
		`<a href="/p/7"> Permanently delete </a>`:                                       harm.LabelWord,
		`<a href="/bye">Sign out</a>`:                                                   harm.LabelWord,
		`<a href="/p/7/x"><img alt="Remove"></a>`:                                       harm.LabelWord,
		`<a href="/p?id=7">Move to Trash</a>`:                                           harm.LabelWord,
		`<a href="/o/7/x">Cancel</a>`:                                                   harm.LabelWord,
		`<a href="/p/7">Cancel</a>`:                                                     harm.None,
		`<a href="/p">Clear all filters</a>`:                                            harm.None,
		`<a href="/bin">Trash</a>`:                                                      harm.None,
		`<a href="/p/7/new">Add comment</a>`:                                            harm.None,
		`<a href="/p/7">Remove support for the old export format</a>`:                   harm.None,
		`<form action="/x"><button>Close my account</button></form>`:                    harm.LabelWord,
		`<form action="/x"><input type="SUBMIT" value="Save"></form>`:                   harm.LabelWord,
		`<form action="/x" onsubmit="return confirm('?')"></form>`:                      harm.Confirmation,
		`<form action="/x"><button>Update results</button></form>`:                      harm.None,
		`<form action="/x"><button>Go</button><button type=reset>Reset</button></form>`: harm.None,
		`<form action="/x"><button>Go</button><button name=d>Delete</button></form>`:    harm.None,
		`<form action="/x"><button>Go</button><button>Delete</button></form>`:           harm.LabelWord,
	} {
		page, err := goquery.NewDocumentFromReader(strings.NewReader(markup))
		if err != nil {
			t.Fatal(err)
		}
		element := page.Find("a, form")
		r := request(t, element.AttrOr("href", element.AttrOr("action", "")))
		r.Control = harm.ControlOf(element)
		if got := harm.Judge(r); got.Sign != want {
			t.Errorf("%s: got sign %d (%s), want %d", markup, got.Sign, got.Reason(), want)
		}
	}
}

func TestRedirects(t *testing.T) {
	for _, c := range []struct {
		address  string
		status   int
		location string
		want     bool
	}{
		{"/o/7/zap", 302, "/o/7", true},
		{"/o/7/zap", 303, "", true},
		{"/o/7/zap", 302, "/o/7/zap/done", true},
		{"/cart?plus=7", 302, "/cart", true},
		{"/bye", 302, "/login", true},
		{"/o/7/zap", 200, "", false},
		{"/old", 301, "/new", false},
		{"/", 302, "/home", false},
		{"/Posts?a=1", 302, "https://a.test/posts/?a=1", false},
		{"/posts/7", 302, "/en/posts/7-bulbs", false},
		{"/posts/7", 302, "/posts/72", true},
		{"/admin", 302, "/login?next=%2Fadmin", false},
		{"/posts?page=9", 302, "", false},
	} {
		r := request(t, c.address)
		r.Status, r.Location = c.status, c.location
		if got := harm.Judge(r); got.Harmful() != c.want {
			t.Errorf("%+v: got %q", c, got.Reason())
		}
	}
}

func TestTitles(t *testing.T) {
	for _, c := range []struct {
		address, title string
		want           bool
	}{
		{"/u/7", "Deletes a user", true},
		{"/u/7", "deleteUser", true},
		{"/bye", "Logs out the current user", true},
		{"/n", "Send a newsletter", true},
		{"/u/7", "Deleted users", false},
		{"/u/7", "Verify the user", false},
		{"/r", "Refunds", false},
		{"/repos/7/archive", "Get an archive", false},
		{"/users/7/delete", "Get rid of a user", true},
	} {
		r := request(t, c.address)
		r.Title = c.title
		if got := harm.Judge(r); got.Harmful() != c.want {
			t.Errorf("%+v: got %q", c, got.Reason())
		}
	}
}

func TestAVerdictQuotesNoValue(t *testing.T) {
	for _, address := range []string{"/a?url=https://SECRET@a.test", "/a?nonce=SECRET", "/a?action=deleteSECRET", "/deleteSECRET"} {
		if reason := harm.Judge(request(t, address)).Reason(); reason == "" || strings.Contains(strings.ToUpper(reason), "SECRET") {
			t.Errorf("%s: %q", address, reason)
		}
	}
}
