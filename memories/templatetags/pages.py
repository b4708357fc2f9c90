"""`{% load pages %}`: the tags and filters that pages share."""

from datetime import datetime, timedelta
from functools import cache

from django import template
from django.conf import settings
from django.templatetags.static import static
from django.utils import timezone
from django.utils.encoding import escape_uri_path
from django.utils.html import escape, format_html
from django.utils.safestring import SafeString, mark_safe
from django.utils.translation import gettext as _
from django.utils.translation import ngettext

from memories.models import Memory
from memories.text import diffs
from memories.text.sizes import estimate_tokens
from memories.views import base
from memories.views.paging import MOST_COUNTED, count_of

register = template.Library()
register.filter("tokens", estimate_tokens)


@register.simple_tag(takes_context=True)
def page_url(context: template.RequestContext, name: str, *arguments: object) -> str:
    """Like `url`, within the current profile."""
    return base.page_url(context["request"].by, name, *arguments)


@register.simple_tag(takes_context=True)
def nav_link(context: template.RequestContext, name: str, label: str, symbol: str = "") -> str:
    """A link to a page of the profile, marked as current on that page and, with a symbol, below it."""
    request = context["request"]
    url = base.page_url(request.by, name)
    path = escape_uri_path(request.path)
    here = path == url or (bool(symbol) and name != "overview" and path.startswith(url))
    current = mark_safe(' aria-current="page"') if here else ""
    if symbol:
        return format_html('<a href="{0}"{1} title="{3}">{2}{3}</a>', url, current, icon(symbol), label)
    return format_html('<a href="{}"{}>{}</a>', url, current, label)


@register.simple_tag(takes_context=True)
def queue_count(context: template.RequestContext) -> int:
    return count_of(Memory.objects.of(context["request"].by).pending())


@register.simple_tag
def csrf_cookie_name() -> str:
    return settings.CSRF_COOKIE_NAME


@register.simple_tag
@cache
def icon(name: str) -> SafeString:
    sprite = static("hub/icons.svg")
    return format_html('<svg class="icon" aria-hidden="true"><use href="{}#{}"/></svg>', sprite, name)


@register.filter
def diff(before: str, after: str) -> SafeString:
    """`{{ old|diff:new }}`, inside an element of class `text`."""
    html = []
    for same, removed, added in diffs.compare(before, after):
        html.append(escape(same))
        html += [format_html("<del>{}</del>", removed)] if removed else []
        html += [format_html("<ins>{}</ins>", added)] if added else []
    return mark_safe("".join(html))


@register.filter
def grouped(number: int) -> str:
    """12,345: Django's Chinese locales would group by four digits or not at all."""
    return f"{number:,}"


@register.filter
def roughly(count: int) -> str:
    """For a figure from `paging.count_of`."""
    return f"{MOST_COUNTED:,}+" if count > MOST_COUNTED else grouped(count)


@register.filter
def when(moment: datetime | None) -> str:
    """How long ago, or else the date, with the exact time in the profile's zone on hover."""
    if moment is None:
        return _("never")
    local = timezone.localtime(moment)
    exact = f"{local:%Y-%m-%d %H:%M %Z}"
    words = _ago(timezone.now() - moment) or local.date().isoformat()
    return format_html('<time datetime="{}" title="{}">{}</time>', local.isoformat(), exact, words)


def _ago(age: timedelta) -> str:
    if not timedelta(seconds=-5) < age < timedelta(days=7):
        return ""
    if age.days > 0:
        return ngettext("%(count)d day ago", "%(count)d days ago", age.days) % {"count": age.days}
    hours, minutes = divmod(max(int(age.total_seconds()), 0) // 60, 60)
    if hours:
        return ngettext("%(count)d hour ago", "%(count)d hours ago", hours) % {"count": hours}
    if minutes:
        return ngettext("%(count)d minute ago", "%(count)d minutes ago", minutes) % {"count": minutes}
    return _("just now")
