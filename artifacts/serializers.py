from rest_framework import serializers

from artifacts.models import Artifact, OfficeTemplate


class ArtifactSerializer(serializers.ModelSerializer[Artifact]):
    class Meta:
        model = Artifact
        fields = ["id", "path", "version", "size_bytes", "sha256", "deleted", "is_upload", "author_name", "created_at"]


class OfficeTemplateSerializer(serializers.ModelSerializer[OfficeTemplate]):
    class Meta:
        model = OfficeTemplate
        fields = ["id", "kind", "name", "created_at"]
