// Runs before the page is drawn, so that it never shows in the wrong colours.
if (localStorage.theme) document.documentElement.dataset.theme = localStorage.theme;
document.cookie = `rota-zone=${Intl.DateTimeFormat().resolvedOptions().timeZone}; path=/; max-age=31536000; samesite=lax`;
