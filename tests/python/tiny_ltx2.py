"""Saves a small, randomly initialised LTX-2 with the real one's head size: python tiny_ltx2.py FOLDER"""

import string
import sys

import diffusers
import tokenizers
import torch
import transformers
from diffusers.models.condition_embedders import LTX2TextConnectors
from diffusers.pipelines.ltx2.vocoder import LTX2Vocoder

TEXT_WIDTH = 32
TEXT_LAYERS = 1
VIDEO_LAYERS = 2


def tokenizer():
    vocabulary = {token: index for index, token in enumerate(["<pad>", "<unk>", *string.ascii_lowercase])}
    letters = tokenizers.Tokenizer(tokenizers.models.BPE(vocabulary, [], unk_token="<unk>"))
    return transformers.PreTrainedTokenizerFast(tokenizer_object=letters, pad_token="<pad>", unk_token="<unk>")


def text_encoder():
    sizes = {"hidden_size": TEXT_WIDTH, "intermediate_size": 32, "num_attention_heads": 2}
    text = {**sizes, "num_hidden_layers": TEXT_LAYERS, "num_key_value_heads": 1, "head_dim": 16, "vocab_size": 32}
    vision = {**sizes, "num_hidden_layers": 1, "image_size": 28, "patch_size": 14}
    config = transformers.Gemma3Config(text_config=text, vision_config=vision, mm_tokens_per_image=4)
    return transformers.Gemma3ForConditionalGeneration(config)


def transformer():
    model = diffusers.LTX2VideoTransformer3DModel(
        in_channels=4,
        out_channels=4,
        num_attention_heads=2,
        attention_head_dim=128,
        cross_attention_dim=256,
        audio_in_channels=4,
        audio_out_channels=4,
        audio_num_attention_heads=1,
        audio_attention_head_dim=64,
        audio_cross_attention_dim=64,
        num_layers=VIDEO_LAYERS,
        caption_channels=TEXT_WIDTH,
        rope_type="split",
    )
    # As initialised, attention is nearly uniform and its gate nearly shut, so a wrong kernel would not show.
    with torch.no_grad():
        for block in model.transformer_blocks:
            block.attn1.norm_q.weight *= 3
            block.scale_shift_table[2] = 4
    return model


def connectors():
    sizes = {"num_attention_heads": 2, "attention_head_dim": 16, "num_layers": 1, "num_learnable_registers": 4}
    return LTX2TextConnectors(
        caption_channels=TEXT_WIDTH,
        text_proj_in_factor=TEXT_LAYERS + 1,
        rope_type="split",
        **{f"{stream}_connector_{name}": size for stream in ("video", "audio") for name, size in sizes.items()},
    )


def video_autoencoder():
    return diffusers.AutoencoderKLLTX2Video(
        latent_channels=4,
        block_out_channels=(8, 8, 8, 8),
        decoder_block_out_channels=(16, 32, 64),
        layers_per_block=(1, 1, 1, 1, 1),
        decoder_layers_per_block=(1, 1, 1, 1),
        spatial_compression_ratio=32,
        temporal_compression_ratio=8,
    )


def save(folder):
    torch.manual_seed(0)
    diffusers.LTX2Pipeline(
        scheduler=diffusers.FlowMatchEulerDiscreteScheduler(),
        tokenizer=tokenizer(),
        text_encoder=text_encoder(),
        connectors=connectors(),
        transformer=transformer(),
        vae=video_autoencoder(),
        audio_vae=diffusers.AutoencoderKLLTX2Audio(base_channels=4, num_res_blocks=1, latent_channels=2, mel_bins=8),
        vocoder=LTX2Vocoder(in_channels=16, hidden_channels=32),
    ).save_pretrained(folder)


if __name__ == "__main__":
    save(sys.argv[1])
