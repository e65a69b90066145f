from rest_framework import serializers

from yaoyao.core.mail import link_to
from yaoyao.sso.models import Provider

CALLBACK_PATH = "/sso/callback"


class ProviderSerializer(serializers.ModelSerializer[Provider]):
    allowed_domains = serializers.ListField(child=serializers.CharField())
    redirect_uri = serializers.SerializerMethodField(help_text="Register it with the provider.")

    class Meta:
        model = Provider
        fields = [
            "id",
            "name",
            "issuer",
            "client_id",
            "allowed_domains",
            "trusts_addresses",
            "workspace",
            "recovery_admin",
            "redirect_uri",
        ]

    def get_redirect_uri(self, provider: Provider) -> str:
        return link_to(CALLBACK_PATH)
