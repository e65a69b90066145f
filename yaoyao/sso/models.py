from django.db import models
from django.utils.translation import gettext_lazy as _

from yaoyao.accounts.models import NOT_HIDDEN, User, Workspace
from yaoyao.core.db import Record


class Provider(Record):
    """The OpenID Connect provider through which people sign in. A server has at most one."""

    name = models.CharField(_("name"), max_length=60, help_text=_("The button says “Sign in with” and this name."))
    issuer = models.URLField(
        _("issuer"), max_length=300, help_text=_("The provider's address, such as https://accounts.google.com.")
    )
    client_id = models.CharField(_("client ID"), max_length=300)
    sealed_secret = models.TextField(blank=True, editable=False)
    allowed_domains = models.JSONField(_("allowed domains"), default=list, blank=True)
    trusts_addresses = models.BooleanField(
        _("trust addresses that are not marked as verified"),
        default=False,
        help_text=_(
            "Only for your own directory, if it sends no email_verified claim, as Microsoft Entra ID does not."
        ),
    )
    workspace = models.ForeignKey(
        Workspace,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to=NOT_HIDDEN,
        verbose_name=_("workspace for newcomers"),
        help_text=_("Newcomers join it, and see its teams and files. Without one, they get only an empty workspace."),
    )
    recovery_admin = models.ForeignKey(
        User,
        models.SET_NULL,
        null=True,
        blank=True,
        related_name="+",
        limit_choices_to={"is_staff": True, "is_active": True},
        verbose_name=_("turn passwords off for all but"),
        help_text=_("This admin can still sign in if the provider is down. Leave it empty to keep passwords on."),
    )

    class Meta:
        verbose_name = _("identity provider")
        verbose_name_plural = _("identity providers")

    def __str__(self) -> str:
        return self.name


class Identity(Record):
    """Who a user is at a provider. Only the issuer and the subject identify a person: an address may be reassigned."""

    user = models.ForeignKey(User, models.CASCADE, related_name="identities", verbose_name=_("user"))
    issuer = models.CharField(_("issuer"), max_length=300)
    subject = models.CharField(max_length=255)
    email = models.CharField(_("e-mail address"), max_length=254, blank=True)

    class Meta:
        verbose_name = _("linked identity")
        verbose_name_plural = _("linked identities")
        constraints = [
            models.UniqueConstraint(fields=["issuer", "subject"], name="one_user_per_identity"),
            models.UniqueConstraint(fields=["issuer", "user"], name="one_identity_per_user"),
        ]

    def __str__(self) -> str:
        return self.email or self.subject


def identity_of(user: User) -> Identity | None:
    return user.identities.filter(issuer__in=Provider.objects.values("issuer")).first()


def may_use_a_password(user_id: int | None) -> bool:
    # If the recovery admin is no longer an admin, passwords come back, so that the server cannot be locked for good.
    keeping = Provider.objects.filter(recovery_admin__is_staff=True, recovery_admin__is_active=True)
    return all(admin == user_id for admin in keeping.values_list("recovery_admin", flat=True))
