from rest_framework import serializers

from artifacts.models import Artifact


class LibraryFileSerializer(serializers.ModelSerializer[Artifact]):
    is_private = serializers.SerializerMethodField(help_text="Only you and your direct chats can see it.")

    class Meta:
        model = Artifact
        fields = ["id", "path", "version", "size_bytes", "sha256", "is_private", "author_name", "created_at"]

    def get_is_private(self, file: Artifact) -> bool:
        return file.tree.private_to_id is not None
