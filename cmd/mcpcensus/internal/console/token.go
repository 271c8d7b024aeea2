package console

import (
	"crypto/hmac"
	"crypto/sha256"
	"crypto/subtle"
	"fmt"
	"net/http"
	"strconv"
	"strings"
	"time"
)

const (
	cookieName  = "mcpcensus_session"
	sessionLife = 12 * time.Hour
)

// equalSecrets takes the same time wherever two texts differ, and whatever their lengths.
func equalSecrets(a, b string) bool {
	first, second := sha256.Sum256([]byte(a)), sha256.Sum256([]byte(b))
	return subtle.ConstantTimeCompare(first[:], second[:]) == 1
}

func (c *Console) authenticated(r *http.Request) bool {
	if c.Token == "" {
		return true
	}
	if scheme, token, _ := strings.Cut(r.Header.Get("Authorization"), " "); strings.EqualFold(scheme, "Bearer") {
		return equalSecrets(strings.TrimSpace(token), c.Token)
	}
	cookie, err := r.Cookie(cookieName)
	if err != nil {
		return false
	}
	text, _, _ := strings.Cut(cookie.Value, ".")
	end, err := strconv.ParseInt(text, 10, 64)
	return err == nil && time.Now().Unix() < end && equalSecrets(cookie.Value, c.session(end))
}

// session is a cookie's value: when it ends, signed with the token. A new token ends all sessions.
func (c *Console) session(end int64) string {
	mac := hmac.New(sha256.New, []byte(c.Token))
	mac.Write(fmt.Appendf(nil, "session until %d", end))
	return fmt.Sprintf("%d.%x", end, mac.Sum(nil))
}

func setSession(w http.ResponseWriter, r *http.Request, value string, life time.Duration) {
	http.SetCookie(w, &http.Cookie{
		Name: cookieName, Value: value, Path: "/", MaxAge: int(life.Seconds()),
		HttpOnly: true, SameSite: http.SameSiteStrictMode, Secure: behindTLS(r),
	})
}

// behindTLS reports whether the browser speaks HTTPS to a proxy in front of the console.
func behindTLS(r *http.Request) bool {
	return strings.HasPrefix(r.Header.Get("Origin"), "https:") || r.Header.Get("X-Forwarded-Proto") == "https"
}

func (c *Console) signIn(w http.ResponseWriter, r *http.Request) error {
	if err := parseForm(r); err != nil {
		return err
	}
	next := r.PostFormValue("next")
	if !strings.HasPrefix(next, "/") || strings.Contains(next, "//") || strings.ContainsFunc(next, func(r rune) bool { return r <= ' ' || r == '\\' }) {
		next = "/"
	}
	if c.Token != "" {
		if !equalSecrets(strings.TrimSpace(r.PostFormValue("token")), c.Token) {
			c.Log.Warn("a sign-in had the wrong token", "client", r.RemoteAddr)
			return c.signInPage(w, r, next, "That is not this console's token.")
		}
		setSession(w, r, c.session(time.Now().Add(sessionLife).Unix()), sessionLife)
	}
	return redirect(w, r, next)
}

func (c *Console) signInPage(w http.ResponseWriter, r *http.Request, next, problem string) error {
	data := struct{ Next, Problem string }{next, problem}
	return c.render(w, r, view{Status: http.StatusUnauthorized, Template: "sign-in", Title: "Sign in", Data: data})
}

func signOut(w http.ResponseWriter, r *http.Request) error {
	setSession(w, r, "", -time.Second)
	return redirect(w, r, "/")
}
